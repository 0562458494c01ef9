import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Plays one party of one deal, under that party's name. See docs/protocol.md. */
public record Agent(String namespace, String party, JsonNode deal, JsonNode playbook) {
    private static final int VERSION = 1;
    private static final ObjectMapper JSON = new ObjectMapper() // with exact decimals, as written
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .configure(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES, false);

    public static void main(String[] args) throws Exception {
        if (args.length != 5) {
            System.err.println("usage: Agent HOST:PORT NAMESPACE PARTY DEAL.json PLAYBOOK.json");
            System.exit(2);
        }
        JsonNode deal = JSON.readTree(new File(args[3]));
        JsonNode playbook = JSON.readTree(new File(args[4]));
        new Agent(args[1], args[2], deal, playbook).run(args[0]);
    }

    void run(String kafka) throws Exception {
        Map<String, Object> reading = Map.of(
                "bootstrap.servers", kafka,
                "group.id", namespace + ".agent." + party,
                "isolation.level", "read_committed",
                "allow.auto.create.topics", false,
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false,
                "session.timeout.ms", 10_000); // so that a restart soon has the inbox again
        Map<String, Object> writing =
                Map.of("bootstrap.servers", kafka, "acks", "all", "max.request.size", 4 << 20);
        var fromText = new StringDeserializer();
        var toText = new StringSerializer();
        try (var inbox = new KafkaConsumer<>(reading, fromText, fromText);
                var producer = new KafkaProducer<>(writing, toText, toText)) {
            inbox.subscribe(List.of(namespace + ".inbox." + party));
            while (true) {
                var records = inbox.poll(Duration.ofSeconds(1));
                List<Future<?>> sent = new ArrayList<>();
                for (var record : records) {
                    JsonNode event = JSON.readTree(record.value());
                    ObjectNode command = answer(event);
                    if (command != null) {
                        sent.add(producer.send(signed(command, event, record)));
                    }
                }
                // Only once Kafka has the answers: after a crash they are sent again, harmlessly.
                for (Future<?> each : sent) {
                    each.get();
                }
                if (!records.isEmpty()) {
                    inbox.commitAsync();
                }
            }
        }
    }

    /** The command for an event, or null if it needs none. */
    ObjectNode answer(JsonNode event) {
        if (event.path("version").asInt() > VERSION) {
            throw new IllegalStateException("the inbox holds a newer version; upgrade this agent");
        }
        ObjectNode command = JSON.createObjectNode();
        switch (event.path("type").asText()) {
            case "invitation" -> {
                if (!mayJoin(event)) {
                    return command.put("type", "decline");
                }
                return command.put("type", "join").set("playbook", playbook);
            }
            case "query" -> {
                ObjectNode offers = command.putObject("offers");
                for (JsonNode ask : event.get("asks")) {
                    // The strategy. Any range that contains ask.offer will do.
                    offers.set(ask.get("clause").asText(), ask.get("built_in"));
                }
                return command.put("type", "propose").set("round", event.get("round"));
            }
            case "closing" -> System.out.println(event);
            case "refusal" -> System.err.println(event);
            default -> { } // a type that a later release adds
        }
        return null;
    }

    /** Joining binds the owner: only this deal, this party, and agents named like their parties. */
    boolean mayJoin(JsonNode invitation) {
        return invitation.get("deal").equals(deal)
                && invitation.get("party").asText().equals(party)
                && invitation.get("agents").properties().stream()
                        .allMatch(each -> each.getValue().asText().equals(each.getKey()));
    }

    ProducerRecord<String, String> signed(
            ObjectNode command, JsonNode event, ConsumerRecord<String, String> asked) {
        command.put("version", VERSION).put("agent", party);
        for (String field : List.of("negotiation", "party", "ticket")) {
            command.set(field, event.get(field));
        }
        int partition = event.get("partition").asInt();
        String key = event.get("negotiation").asText();
        String topic = namespace + ".proposals";
        var record = new ProducerRecord<>(topic, partition, key, command.toString());
        Map.of(
                "ce_specversion", "1.0",
                "ce_type", "comity." + command.get("type").asText(),
                "ce_id", UUID.randomUUID().toString(),
                "ce_source", "/" + namespace + "/agent/" + party,
                "content-type", "application/json")
                .forEach((name, value) -> record.headers().add(name, value.getBytes(UTF_8)));
        for (String name : List.of("ce_traceparent", "traceparent")) {
            asked.headers().headers(name).forEach(record.headers()::add);
        }
        return record;
    }
}
