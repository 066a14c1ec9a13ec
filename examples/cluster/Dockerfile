FROM python:3.11
COPY . /corpusmill
# KubeRay submits jobs through the dashboard, which ray[default] brings.
RUN pip install --no-cache-dir "/corpusmill[ray,s3]" "ray[default]==2.61.0"
