# NVIDIA's Triton, with what the Python backend needs. For a GPU: --build-arg RUNTIME=onnxruntime-gpu
FROM nvcr.io/nvidia/tritonserver:25.09-py3
ARG RUNTIME=onnxruntime
# A new volume on /srv/triton takes its owner from here.
RUN pip install --no-cache-dir "${RUNTIME}==1.32.0" && install -d -o 10001 -g 10001 /srv/triton
USER 10001:10001
# Polling loads the networks of a new model as soon as `offermatch triton-repository` has written them.
# Compose has them loaded explicitly instead.
CMD ["tritonserver", "--model-repository=/srv/triton", "--model-control-mode=poll", "--repository-poll-secs=5"]
