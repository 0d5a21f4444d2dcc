# shellcheck shell=bash
# Triton with its Python backend, from the nvidia-pytriton wheel: the only build that needs no container.

PYTRITON_VERSION=0.7.0
ONNXRUNTIME_VERSION=1.32.0
TRITON_HOME=$CACHE/triton-$PYTRITON_VERSION-onnxruntime-$ONNXRUNTIME_VERSION
TRITON_REPOSITORY=$DATA/triton/models

triton_install() { install_once "$TRITON_HOME" bin/python triton_download; }

triton_download() {
  need_x86 Triton
  need_python
  local version numpy libraries
  version=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')
  case $version in
    # Models use pb_utils.Tensor under numpy 1, but DLPack under numpy 2, where Tensor comes out empty.
    3.11 | 3.12) numpy=1.26.4 ;;
    3.13) numpy=2.2.6 ;;
    *) die "Triton needs Python 3.11 to 3.13, not $version: name one in STACK_PYTHON" ;;
  esac
  libraries=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_config_var("LIBDIR"))')
  [[ -e $libraries/libpython$version.so.1.0 ]] ||
    die "Triton needs a shared libpython (Debian, Ubuntu: apt-get install libpython$version)," \
      "or name a Python that has one in STACK_PYTHON"

  "$PYTHON" -m venv "$TRITON_HOME"
  "$TRITON_HOME/bin/python" -m pip install --no-deps "nvidia-pytriton==$PYTRITON_VERSION"
  "$TRITON_HOME/bin/python" -m pip install --no-warn-conflicts "numpy==$numpy" "onnxruntime==$ONNXRUNTIME_VERSION"
  ln -s "lib/python$version/site-packages/pytriton/tritonserver" "$TRITON_HOME/server"
  ln -s "$libraries" "$TRITON_HOME/libpython"
  install -m 755 "$TRITON_HOME/server/python_backend_stubs/$version/"* "$TRITON_HOME/server/backends/python/"
  chmod +x "$TRITON_HOME/server/bin/tritonserver"
}

triton_start() {
  mkdir -p "$TRITON_REPOSITORY"
  if [[ -n ${STACK_TRITON_MODELS:-} ]]; then
    [[ -d $STACK_TRITON_MODELS ]] || die "STACK_TRITON_MODELS is not a folder: $STACK_TRITON_MODELS"
    cp -RL "$STACK_TRITON_MODELS/." "$TRITON_REPOSITORY"
  fi
  local tls=()
  ! is_secure || tls=(--grpc-use-ssl=true --grpc-use-ssl-mutual=true --grpc-root-cert="$KEYS/ca.pem"
    --grpc-server-cert="$KEYS/server.pem" --grpc-server-key="$KEYS/server.key")
  # Its own /dev/shm, or each kill would leak the backend's shared memory.
  # The backend finds its virtual environment through PATH. HTTP is on for the readiness check.
  # It sees no GPU: this ONNX Runtime has no CUDA, so a model that was given one would not start.
  detach triton "${PRIVATE_FOLDER[@]}" /dev/shm \
    env PATH="$TRITON_HOME/bin:$PATH" LD_LIBRARY_PATH="$TRITON_HOME/libpython" CUDA_VISIBLE_DEVICES= \
    "$TRITON_HOME/server/bin/tritonserver" \
    --backend-directory="$TRITON_HOME/server/backends" --model-repository="$TRITON_REPOSITORY" \
    --model-control-mode=explicit --load-model='*' --exit-timeout-secs=5 \
    --grpc-address=127.0.0.1 --http-address=127.0.0.1 --metrics-address=127.0.0.1 \
    --http-thread-count=1 --allow-gpu-metrics=false --pinned-memory-pool-byte-size=0 "${tls[@]}"
}

# HTTP opens after the models have loaded and gRPC has opened. 'ready' would fail for good
# once a test had tried to load a broken model.
triton_ready() { http_ok 8000 /v2/health/live; }
