"""Run every benchmark, or the named ones, and print the table of docs/benchmarks.md.

uv run python -m benchmarks.run [TOPIC ...]
"""

import os
import platform
import sys
from importlib import import_module

from benchmarks.timing import RSCRIPT

TOPICS = {
    "mixtures": "Mixtures and tobit",
    "regressions": "Other direct models",
    "response": "Response mapping",
    "learners": "Machine learning",
    "predicting": "Predicting and other commands",
    "routes": "Every command and function, on 2,000 rows and 20,000",
    "layouts": "Layouts and workbooks",
    "workbooks": "Workbooks",
    "excel_functions": "Excel functions",
    "uncertainty": "Uncertainty",
    "repeated": "Repeated measures",
    "trials": "A whole trial",
    "qalys": "QALYs in simulated trials",
    "cohorts": "Published means",
    "small_samples": "Small samples",
    "studies": "Studies",
    "study_samples": "Studies of small samples",
    "evidence": "False alarms",
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"No benchmark {', '.join(unknown)}. The topics: {', '.join(TOPICS)}.")
    peers = "R ran beside it" if RSCRIPT else "R was not found: set UTILMAP_RSCRIPT to time the peers"
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}; {peers}.")
    for topic in topics or TOPICS:
        print(f"\n## {TOPICS[topic]}\n\n| Job | utilmap | Beside | Target | |\n|---|---|---|---|---|")
        for row in import_module(f"benchmarks.{topic}").run():
            cells = [row.job, row.ours, row.beside, row.target, VERDICTS[row.met]]
            print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
