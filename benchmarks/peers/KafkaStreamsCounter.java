// Parses a topic's messages with Jackson, and prints their count at each multiple of STEP.
// It keeps no state and writes nothing to Kafka.
//
// Usage: java KafkaStreamsCounter.java BROKERS TOPIC STEP

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;

static final ObjectMapper MAPPER = new ObjectMapper();
long count;

void main(String[] arguments) {
    String brokers = arguments[0], topic = arguments[1];
    long step = Long.parseLong(arguments[2]);
    var builder = new StreamsBuilder();
    builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
            .foreach((_, value) -> {
                if (parse(value).isObject() && ++count % step == 0) {
                    IO.println(count);
                }
            });
    var settings = Map.of(
            "application.id", topic,
            "bootstrap.servers", brokers,
            "isolation.level", "read_committed",
            "state.dir", "state");
    new KafkaStreams(builder.build(), new StreamsConfig(settings)).start();
}

JsonNode parse(byte[] value) {
    try {
        return MAPPER.readTree(value);
    } catch (IOException error) {
        throw new UncheckedIOException(error);
    }
}
