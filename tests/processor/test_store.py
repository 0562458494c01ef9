"""A restart that reads from the first needed offset finds the whole store, and little else."""

from hypothesis import given
from hypothesis import strategies as st

from comity.processor.store import Store

MIB = 2**20
VALUE = bytes(100_000)


class StateTopic:
    """Holds what a store writes, with a gap after each transaction where its marker would be."""

    def __init__(self):
        self.records, self.end, self.first_needed = [], 0, 0

    def commit(self, store):
        changes = store.take_changes(self.end)
        self.first_needed = store.first_needed(self.end)
        self.records += [(key, value, self.end + n) for n, (key, value) in enumerate(changes)]
        self.end += len(changes) + 2
        return changes

    def compact(self):
        latest = {key: offset for key, _, offset in self.records}
        self.records = [r for r in self.records if r[1] is not None and latest[r[0]] == r[2]]

    def still_read(self):
        return [record for record in self.records if record[2] >= self.first_needed]

    def restart(self):
        store = Store()
        for record in self.still_read():
            store.restore(*record)
        return store


def churn(store, topic, number):
    store.put(b"%d" % number, VALUE)
    store.put(b"%d" % (number - 1), None)
    return topic.commit(store)


_VALUES = st.sampled_from([None, b"", b"small", bytes(4 * MIB), bytes(8 * MIB)])
_PUTS = st.lists(st.tuples(st.sampled_from([b"a", b"b", b"c", b"d", b"e"]), _VALUES), max_size=3)


@given(st.lists(st.tuples(_PUTS, st.booleans(), st.booleans()), min_size=20, max_size=60))
def test_a_restart_from_the_first_needed_offset_finds_exactly_what_was_committed(transactions):
    store, topic, expected = Store(), StateTopic(), {}
    for puts, compacts, restarts in transactions:
        for key, value in puts:
            store.put(key, value)
            expected[key] = value
        topic.commit(store)
        if compacts:
            topic.compact()
        if restarts:
            store = topic.restart()

        assert dict(topic.restart().items()) == {k: v for k, v in expected.items() if v is not None}


def test_an_empty_store_leaves_nothing_to_read_but_its_last_transaction():
    store, topic = Store(), StateTopic()
    store.put(b"key", b"value")
    topic.commit(store)
    store.put(b"key", None)
    topic.commit(store)

    assert [value for _, value, _ in topic.still_read()] == [None]


def test_a_key_that_comes_and_goes_within_one_transaction_is_never_written():
    store = Store()
    store.put(b"key", b"value")
    store.put(b"key", None)

    assert StateTopic().commit(store) == []


def test_one_long_lived_key_does_not_hold_that_offset_down_across_restarts():
    store, topic = Store(), StateTopic()
    store.put(b"patient", b"value")

    for number in range(3000):  # 300 MB of history
        churn(store, topic, number)
        if number % 100 == 0:
            store = topic.restart()
            assert sum(len(value or b"") for _, value, _ in topic.still_read()) < 17 * MIB

    assert topic.restart().get(b"patient") == b"value"


def test_keys_that_fall_behind_together_are_written_again_a_few_at_a_time():
    store, topic = Store(), StateTopic()
    for number in range(500):
        store.put(b"patient-%d" % number, VALUE)
    topic.commit(store)

    sizes = [len(churn(store, topic, number)) for number in range(2000)]

    assert topic.first_needed > 500
    assert max(sizes) <= 5
