FROM python:3.12-slim AS build

# PyTorch's CPU build by default. Set this to nothing for the CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/featpick/bin:$PATH PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/featpick && pip install ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch
COPY . /source
RUN pip install "/source[torch]"

FROM python:3.12-slim

RUN useradd --uid 10001 --home-dir /cache featpick \
    && install -d -o featpick -g featpick -m 700 /data /cache
COPY --from=build /opt/featpick /opt/featpick
ENV PATH=/opt/featpick/bin:$PATH FEATPICK_HOME=/data NUMBA_CACHE_DIR=/cache/numba
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["featpick", "serve", "--host", "0.0.0.0"]
