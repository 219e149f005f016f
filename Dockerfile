# An image whose entry point is the lenscast command. docs/install.md says how to run it.
FROM mambaorg/micromamba AS micromamba

FROM debian:bookworm-slim AS wheel
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates
COPY . /lenscast
RUN /lenscast/run wheel

FROM python:3.12-slim-bookworm
# For NVIDIA's GPUs, whose driver the container runtime brings in.
RUN apt-get update && apt-get install -y --no-install-recommends libegl1 libgles2 \
    && rm -rf /var/lib/apt/lists/* \
    && echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
        >/usr/share/glvnd/egl_vendor.d/10_nvidia.json
ENV NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility
RUN --mount=from=wheel,source=/lenscast/dist,target=/wheels pip install --no-cache-dir /wheels/*.whl
# Any user may run it, so the model cache cannot be in a home folder.
ENV XDG_CACHE_HOME=/tmp/cache
RUN useradd --create-home lenscast && install -d -o lenscast /data
USER lenscast
WORKDIR /data
EXPOSE 7700
ENTRYPOINT ["lenscast"]
CMD ["--help"]
