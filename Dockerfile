FROM python:3.12-slim AS build

# PyTorch's CPU build by default. Set this to nothing for the CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/featpick/bin:$PATH PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/featpick && pip install ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch
COPY . /source
RUN pip install "/source[torch]"
# Kernels for a generic CPU load on any machine of this architecture.
RUN NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/featpick/kernels python -m featpick.worker.precompile

FROM python:3.12-slim

RUN useradd --uid 10001 --home-dir /cache featpick \
    && install -d -o featpick -g featpick -m 700 /data /cache
COPY --from=build /opt/featpick /opt/featpick
ENV PATH=/opt/featpick/bin:$PATH FEATPICK_HOME=/data NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/kernels
USER 10001
WORKDIR /data
EXPOSE 8000
# Numba reads no cache that it cannot write to, and a volume would keep an older image's kernels.
ENTRYPOINT ["sh", "-c", "cp -RT /opt/featpick/kernels \"$NUMBA_CACHE_DIR\" && exec \"$@\"", "--"]
CMD ["featpick", "serve", "--host", "0.0.0.0"]
