"""Masking what identifies a site or a person: onion addresses, e-mail addresses and wallets."""

import polars as pl

_PATTERNS = {
    "EMAIL": r"[\w.+%-]+(?:@ ?| ?[\[(]at[\])] ?)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}",
    "ONION": r"(?i)(?:https?://)?(?:[a-z0-9-]+\.)+onion\b(?:\.[a-z]{2,})*(?::\d+)?(?:/[^\s)\]>,]*)?",
    "WALLET": r"(?-u:\b)(?:"
    r"[13LM][1-9A-HJ-NP-Za-km-z]{25,34}"  # Bitcoin and Litecoin
    r"|(?i:(?:bc|ltc)1[02-9ac-hj-np-z]{25,87})"  # their Bech32 forms
    r"|0x[0-9a-fA-F]{40}"  # Ethereum
    r"|[48][1-9A-HJ-NP-Za-km-z]{94,105}"  # Monero
    r")(?-u:\b)",
}


def mask(texts: pl.Expr) -> pl.Expr:
    """Put one plain word for each address, so that tokenisers and parsers see a single noun."""
    for word, pattern in _PATTERNS.items():
        texts = texts.str.replace_all(pattern, word)
    return texts
