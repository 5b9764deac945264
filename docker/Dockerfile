# One image runs the API, the migration and both kinds of worker: on Linux, torch brings the CUDA
# libraries with it.
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUNBUFFERED=1 \
    ADEPT_DATA_DIR=/data \
    HF_HOME=/models

WORKDIR /src
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY adept adept
COPY api api
COPY worker worker
COPY migrations migrations
RUN pip install -c constraints.txt '.[onnx]' \
    && useradd --uid 10001 --create-home adept \
    && install -d -o adept -g adept /data /models

USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["adept"]
CMD ["serve", "--host", "0.0.0.0"]
