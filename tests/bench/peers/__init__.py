"""The frameworks that mcdrop is timed beside, each checked and at its best.

A sampler is a function from one input, with its batch axis, to a list of batches of outputs. It runs what
precedes the dropout once, and makes neither a deterministic pass nor statistics.
"""
