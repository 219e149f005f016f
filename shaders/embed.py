#!/usr/bin/env python3
"""Turn a shader into a C string, so that a worker reads no files: embed.py NAME INPUT OUTPUT."""

import json
import sys
from pathlib import Path

name, source, header = sys.argv[1:]
lines = Path(source).read_text(encoding="ascii").splitlines(keepends=True)
Path(header).write_text(
    f"static const char {name}[] =\n" + "\n".join(json.dumps(line) for line in lines) + ";\n"
)
