# The image that a cloud job runs. See docs/cloud.md.
#
#   docker build --tag IMAGE .                              for CPUs
#   docker build --tag IMAGE --build-arg LIBTORCH=cuda .    for NVIDIA GPUs

FROM condaforge/miniforge3:25.3.1-0 AS build
ARG LIBTORCH=cpu
WORKDIR /opt/boxwright
COPY . .
RUN BOXWRIGHT_LIBTORCH="$LIBTORCH" ./run build --all \
    && find .env* \( -name '*.a' -o -name include \) -prune -exec rm -rf {} +

# The program finds its libraries, CUDA's included, by the paths that they had when it was built.
FROM debian:12-slim
COPY --from=build /opt/boxwright /opt/boxwright
# Vertex AI mounts NVIDIA's driver here, and NVIDIA's container runtime reads the other two.
ENV PATH=/opt/boxwright/build/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /work
RUN boxwright --version
ENTRYPOINT ["boxwright"]
