"""Keras, whose seeds become keys on the JAX back end."""

from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = {
    "keras.random.SeedGenerator": Entry(Effect.STREAM, "seed: key"),
    "keras.ops.map": Entry(Effect.LAX_MAP),
    "keras.ops.vectorized_map": Entry(Effect.LAX_MAP, "function, elements: xs"),
    "keras.random.dropout": Entry(Effect.SEEDED_DRAW, "_, _, _, seed: key", dropout=True),
    "keras.random.{normal,uniform,truncated_normal,categorical}": Entry(Effect.SEEDED_DRAW),
    "keras.random.{randint,gamma,beta,binomial}": Entry(Effect.SEEDED_DRAW, splits_inside=True),
    "keras.random.shuffle": Entry(Effect.SEEDED_DRAW, "_, _, seed: key", splits_inside=True, keeps_order=True),
}
