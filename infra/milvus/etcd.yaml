# For the etcd inside a standalone Milvus. By default it keeps every old revision, and takes no more writes at 2 GB.
auto-compaction-mode: revision
auto-compaction-retention: "1000"
quota-backend-bytes: 4294967296
