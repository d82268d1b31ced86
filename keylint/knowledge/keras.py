"""Keras, whose seeds become keys on the JAX back end."""

from keylint.knowledge.entry import Effect, Entry, Table

TABLE: Table = {
    "keras.random.SeedGenerator": Entry(Effect.STREAM, keywords=("seed",)),
    "keras.random.dropout": Entry(Effect.SEEDED_DRAW, position=3, keywords=("seed",), dropout=True),
    "keras.random.{normal,uniform,truncated_normal,categorical}": Entry(
        Effect.SEEDED_DRAW, position=None, keywords=("seed",)
    ),
    "keras.random.{randint,gamma,beta,binomial}": Entry(
        Effect.SEEDED_DRAW, position=None, keywords=("seed",), splits_inside=True
    ),
    "keras.random.shuffle": Entry(
        Effect.SEEDED_DRAW, position=2, keywords=("seed",), splits_inside=True, keeps_order=True
    ),
}
