# shellcheck shell=bash
# Apache Kafka: one node, both broker and controller. Its version is set in config/kafka-pom.xml.

KAFKA_HOME=$CACHE/kafka-$(cksum <"$HERE/config/kafka-pom.xml" | cut -d' ' -f1)

kafka_install() {
  need java openjdk-17-jre-headless
  [[ $(java -version 2>&1) =~ version\ \"([0-9]+) && ${BASH_REMATCH[1]} -ge 17 ]] ||
    die "Kafka needs Java 17 or later on PATH (Debian, Ubuntu: apt-get install openjdk-17-jre-headless)"
  install_once "$KAFKA_HOME" libs kafka_download
}

kafka_download() {
  need mvn maven
  # From a copy, so that Maven writes nothing in the checkout.
  cp "$HERE/config/kafka-pom.xml" "$KAFKA_HOME/pom.xml"
  mvn --batch-mode --no-transfer-progress --file "$KAFKA_HOME/pom.xml" -DoutputDirectory="$KAFKA_HOME/libs" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

kafka_start() {
  local settings=$DATA/kafka/server.properties
  # The serial collector keeps the JVM small and quiet on few cores.
  local java=(java -Xms128m -Xmx512m -XX:+UseSerialGC -XX:-UsePerfData -cp "$KAFKA_HOME/libs/*"
    -Dorg.slf4j.simpleLogger.showDateTime=true)
  cat "$HERE/config/kafka.properties" - >"$settings" <<<"log.dirs=$DATA/kafka/data"
  local users=()
  if is_secure; then
    sed "s|@KEYS@|$KEYS|" "$HERE/config/kafka-secure.properties" >>"$settings"
    users=(--add-scram "SCRAM-SHA-512=[name=offermatch,password=$(<"$KEYS/password")]")
  fi
  if [[ ! -e $DATA/kafka/formatted ]]; then
    rm -rf "$DATA/kafka/data"
    logged "formatting Kafka's storage failed" "$(log_of kafka)" in_namespace \
      "${java[@]}" -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format \
      --config "$settings" --cluster-id b2ZmZXJtYXRjaC1zdGFjaw "${users[@]}"
    touch "$DATA/kafka/formatted"
  fi
  detach kafka "${java[@]}" kafka.Kafka "$settings"
}

# An ApiVersions request (length 10, key 18, version 0, id 1, no client name), which a broker
# serves only once it has caught up with its controller.
kafka_ready() {
  [[ $(ask 9092 '\x00\x00\x00\x0a\x00\x12\x00\x00\x00\x00\x00\x01\xff\xff' 8 | wc -c) == 8 ]]
}
