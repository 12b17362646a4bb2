"""How the weights of `quality` are fitted and checked. Scoring needs nothing from here."""
