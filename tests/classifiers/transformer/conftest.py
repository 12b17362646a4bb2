from encoders import corpus, tiny  # noqa: F401
