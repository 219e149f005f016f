#include "core/base/file.h"

#include <stdio.h>

int file_read_numbers(const char *path, double *numbers, int most)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return 0;
    }
    int count = 0;
    char line[128], *end;
    for (char *rest = fgets(line, sizeof line, file); rest && count < most; rest = end) {
        double number = strtod(rest, &end);
        if (end == rest) {
            break;
        }
        numbers[count++] = number;
    }
    fclose(file);
    return count;
}
