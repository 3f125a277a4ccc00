"""Questions about a project's memory, mostly in other words, and questions that it cannot answer.

python -m tests.benchmarks.questions
"""

import tomllib
from pathlib import Path

from tests.benchmarks.scratch import memory_of


def main():
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    with memory_of({"text": text} for text in data["answered"]) as memory:
        answers = [
            (text, [match.text for match in memory.recall(question).results])
            for text, questions in data["answered"].items()
            for question in questions
        ]
        print(
            f"answer first: {sum(found[:1] == [text] for text, found in answers)} of {len(answers)}"
        )
        print(f"answer returned: {sum(text in found for text, found in answers)} of {len(answers)}")
        for group, questions in data["unanswered"].items():
            empty = sum(not memory.recall(question).results for question in questions)
            print(f"nothing returned, {group.replace('_', ' ')}: {empty} of {len(questions)}")


if __name__ == "__main__":
    main()
