FROM python:3.12-slim

# "[cluster]" adds PostgreSQL, S3 and Dask.
ARG EXTRAS=""
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY core /source/core
COPY service /source/service
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}" \
    && rm -r /source \
    && useradd --create-home --uid 10001 nearfit \
    && install -d -o nearfit /data /var/cache/nearfit

USER 10001
WORKDIR /data
ENV NUMBA_CACHE_DIR=/var/cache/nearfit/kernels \
    MPLCONFIGDIR=/var/cache/nearfit/fonts \
    NEARFIT_HOST=0.0.0.0
# Kernels are cached for this CPU model. On another, each is compiled again when first needed.
RUN nearfit compile && python -c "import matplotlib.font_manager"

EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health/ready')"]
CMD ["nearfit", "serve"]
