"""One corpus as labelling tools and dataset hubs write it. Each writer returns what `init` is given.

`rows` has a text and a label in each row, and `parts` has such rows under train, dev and test.
"""

import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from toy import write_csv

HUB_NAMES = {"train": "train", "dev": "validation", "test": "test"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def json_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def label_studio_task(number, text, choices, cancelled=False):
    when = f"2025-{1 + number % 12:02}-{1 + number % 28:02}T09:30:{number % 60:02}.513742Z"

    def result(choices):
        value = {"choices": choices}
        return [
            {"id": f"r{number}", "type": "choices", "value": value, "from_name": "fault", "to_name": "text"}
        ]

    annotation = {
        "id": 1000 + number,
        "completed_by": 1 + number % 4,
        "result": result(choices) if choices else [],
        "was_cancelled": cancelled,
        "ground_truth": False,
        "created_at": when,
        "lead_time": 4.25 + number,
        "task": number,
    }
    return {
        "id": number,
        "annotations": [] if choices is None else [annotation],
        "file_upload": f"9f1c-batch{number % 3}.csv",
        "drafts": [],
        "predictions": [{"model_version": "first", "result": result(["ab"[number % 2]])}],
        "data": {"text": text},
        "meta": {},
        "created_at": when,
        "updated_at": when,
        "project": 1 + number % 5,
        "updated_by": 1 + number % 4,
    }


def label_studio(folder, rows):
    tasks = [label_studio_task(number, text, [label]) for number, (text, label) in enumerate(rows)]
    tasks[3:3] = [
        label_studio_task(900, "not seen yet", None),
        label_studio_task(901, "skipped", ["x"], True),
    ]
    return write(folder / "project-1-at-2025.json", json.dumps(tasks))


def label_studio_csv(folder, rows):
    header = ("annotation_id", "annotator", "created_at", "fault", "id", "lead_time", "text")
    tasks = (label_studio_task(number, *row) for number, row in enumerate(rows))
    cells = [
        (t["id"], t["id"] % 2, t["created_at"], row[1], t["id"], 1.5, row[0])
        for t, row in zip(tasks, rows, strict=True)
    ]
    write_csv(folder / "project-1.csv", cells, header)
    return folder / "project-1.csv"


def prodigy_answers(rows, answer):
    """Every third text is also rejected or ignored under a wrong label."""
    for number, (text, label) in enumerate(rows):
        hidden = {
            "_input_hash": number,
            "_timestamp": 1735689600 + 86400 * number,
            "_annotator_id": f"a{number % 4}",
        }
        if number % 3 == 0:
            yield {"text": text, **answer("wrong"), "answer": ("reject", "ignore")[number % 2], **hidden}
        yield {"text": text, **answer(label), "answer": "accept", **hidden}


def prodigy(folder, rows):
    return json_lines(folder / "db-out.jsonl", prodigy_answers(rows, lambda label: {"label": label}))


def prodigy_choices(folder, rows):
    options = [{"id": name, "text": f"a fault of kind {name}"} for name in sorted({row[1] for row in rows})]
    records = prodigy_answers(rows, lambda label: {"options": options, "accept": [label]})
    return json_lines(folder / "db-out.jsonl", records)


def doccano(folder, rows):
    records = (
        {"id": n, "text": text, "label": [label], "Comments": []} for n, (text, label) in enumerate(rows)
    )
    return json_lines(folder / "all.jsonl", records)


def nested_parquet(folder, rows):
    records = [
        {"id": n, "ticket": {"body": row[0]}, "votes": [{"label": row[1]}]} for n, row in enumerate(rows)
    ]
    pq.write_table(pa.Table.from_pylist(records), folder / "tickets.parquet")
    return folder / "tickets.parquet"


def fasttext(folder, rows, name="notes.txt"):
    return write(folder / name, "".join(f"__label__{label} {text}\n" for text, label in rows))


def fasttext_with_labels_last(folder, rows):
    return write(folder / "notes.txt", "".join(f"{text}\t__label__{label}\n" for text, label in rows))


def zipped(folder, rows, name="train.csv"):
    write_csv(table := folder / name, rows)
    with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(table, name)
        archive.writestr(f"__MACOSX/._{name}", b"\0")
        archive.writestr("README.md", "Notes")
    table.unlink()
    return folder / f"{name}.zip"


def paired(folder, rows, part="train", spelt=str):
    write(folder / f"{part}_text.txt", "".join(f"{text}\n" for text, _ in rows))
    write(folder / f"{part}_labels.txt", "".join(f"{spelt(label)}\n" for _, label in rows))
    return folder


def _classes(parts):
    return sorted({label for _, label in parts["train"]}, reverse=True)


def hub_table(rows, names, embedded=True):
    numbers = [names.index(label) if label in names else -1 for _, label in rows]
    table = pa.table({"sentence": [text for text, _ in rows], "label": numbers, "idx": range(len(rows))})
    features = {
        "sentence": {"dtype": "string", "_type": "Value"},
        "label": {"names": names, "_type": "ClassLabel"},
    }
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})} if embedded else {}
    )


def hub(folder, parts, embedded=True, below="data"):
    (folder / below).mkdir(exist_ok=True)
    for part, rows in parts.items():
        shards = [rows[:20], rows[20:]] if part == "train" else [rows]
        for number, shard in enumerate(shards):
            name = f"{HUB_NAMES[part]}-{number:05}-of-{len(shards):05}.parquet"
            pq.write_table(hub_table(shard, _classes(parts), embedded), folder / below / name)
    return folder


def hub_shard(folder, parts):
    return hub(folder, parts, below="") / "train-00000-of-00002.parquet"


def hub_with_a_card(folder, parts):
    names = "".join(f"          '{number}': {name}\n" for number, name in enumerate(_classes(parts)))
    features = f"  - name: label\n    dtype:\n      class_label:\n        names:\n{names}"
    write(folder / "README.md", f"---\ndataset_info:\n  features:\n{features}---\n# Notes\n")
    return hub(folder, parts, embedded=False)


def saved_to_disk(folder, parts):
    import datasets

    tables = {HUB_NAMES.get(part, part): hub_table(rows, _classes(parts)) for part, rows in parts.items()}
    datasets.DatasetDict({name: datasets.Dataset(table) for name, table in tables.items()}).save_to_disk(
        folder
    )
    return folder


def tweet_eval(folder, parts):
    write(
        folder / "mapping.txt", "\n".join(f"{number}\t{name}" for number, name in enumerate(_classes(parts)))
    )
    for part, rows in parts.items():
        paired(folder, rows, part.replace("dev", "val"), _classes(parts).index)
    return folder


def fasttext_parts(folder, parts):
    for part, rows in parts.items():
        fasttext(folder, rows, f"notes.{part.replace('dev', 'valid')}")
    return folder


def zipped_parts(folder, parts):
    for part, rows in parts.items():
        zipped(folder, rows, f"{part}.csv")
    return folder


WHOLE = [
    *(label_studio, label_studio_csv, prodigy, prodigy_choices, doccano, nested_parquet),
    *(fasttext, fasttext_with_labels_last, zipped, paired),
]
SPLIT = [hub, hub_shard, hub_with_a_card, saved_to_disk, tweet_eval, fasttext_parts, zipped_parts]
