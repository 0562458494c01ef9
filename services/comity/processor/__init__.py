"""The transactional stream processor that the coordinator and the resolver share.

worker     one process: a Faust app, whose consumer group says which partitions are ours
ownership  one of them: fence the last owner, and start again after any fault
partition  restore its state, then read, step and commit
absence    how long it was out of service, which deadlines leave out
spans      a span for each step, once it is committed
stage      what a service does with a record, with no Kafka in sight
"""
