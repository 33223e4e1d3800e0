"""Studies and tables for the dashboard to show, and readers of what it saves."""

import csv
from xml.etree import ElementTree

import numpy as np

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
FORMULA = "=1+1"
QUOTES = "\"'\\ & #?%/ constructor"


def read_csv(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def hydrogen_study(name="stretches", structures=(), tasks=(), groups=("all",)):
    """H2 at 30 lengths against a Morse curve. The first structures and tasks take the given names."""
    lengths = np.linspace(0.6, 1.6, 30).tolist()
    names = [*structures, *(f"H2 {index}" for index in range(len(structures), 30))]
    titles = [*tasks, *(f"stretch {index}" for index in range(len(tasks), 30))]
    return {
        "name": name,
        "methods": ["gfn1", "gfn2"],
        "structures": [
            {"name": "H", "symbols": ["H"], "coordinates_angstrom": [[0, 0, 0]]},
            *(
                {"name": each, "symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, length]]}
                for each, length in zip(names, lengths, strict=True)
            ),
        ],
        "tasks": [
            {
                "name": titles[index],
                "terms": {names[index]: 1, "H": -2},
                "reference_kcal_mol": 109 * (1 - np.exp(-1.94 * (length - 0.741))) ** 2 - 109,
                "group": groups[index % len(groups)],
            }
            for index, length in enumerate(lengths)
        ],
    }


def submit(running, study):
    return f"/studies/{running.http.post('/v1/studies', json=study).raise_for_status().json()['id']}"


def upload_table(running, name, rows):
    content = "\n".join(",".join(map(str, row)) for row in rows)
    return running.http.post("/v1/tables", files={"file": (name, content)}).raise_for_status().json()["id"]
