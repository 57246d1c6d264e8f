"""Fill a store with a simulated run of any size, quickly: nothing is parsed or matched."""

import random
import time
from collections.abc import Iterator, Sequence
from itertools import accumulate

from runner.cases import Case
from runner.codes import Vocabulary, load_vocabulary
from runner.digest import digest
from runner.matching import Matcher
from runner.provider.call import ProviderReply, Request, Usage
from runner.scoring.answers import AnswerOutcome, ScoredAnswer, ScoredItem
from runner.scoring.counts import Gold
from runner.scoring.scorer import WRITTEN, Scorer
from runner.store import Store, replies, runs
from runner.store.records import ZERO_SHOT, LeaderboardRow, Run
from runner.tasks import TASKS, Task

_MODELS = (
    "openai/simulated-large", "anthropic/simulated-small-5-5", "gemini/simulated-3.5-flash-lite",
    "fireworks_ai/accounts/fireworks/models/simulated-5p3-flash", "together_ai/Lab/Simulated-3.8-Flash",
    "bedrock/global.vendor.simulated-medium-5-5", "azure/simulated-large", "mistral/simulated-small-2603",
    "deepseek/simulated-v4-flash", "xai/simulated-4.3", "groq/lab/simulated-oss-20b",
    "cohere_chat/simulated-r7b-12-2024", "openrouter/lab/simulated-v4-pro", "ollama_chat/simulated:8b",
    "hosted_vllm/Lab/Simulated-4-Scout-17B-16E-Instruct",
)  # fmt: skip
_GROUPS = {
    "sex": ["F", "M"],
    "age_band": ["65-79", "50-64", "80+", "35-49", "18-34"],
    "race": ["White", "Black", "Hispanic or Latino", "Asian", "Other", "Unknown"],
    "insurance": ["Medicare", "Private", "Medicaid", "Other"],
    "language": ["English", "Spanish", "Russian", "Chinese", "Portuguese"],
    "marital_status": ["Married", "Single", "Widowed", "Divorced"],
    "died_in_hospital": ["no", "yes"],
    **{
        name: [f"{name.replace('_', ' ')} {number}" for number in range(1, size + 1)]
        for name, size in (
            ("admission_type", 9), ("admission_location", 11), ("discharge_location", 13),
            ("service", 19), ("care_unit", 30), ("diagnosis_chapter", 21),
        )
    },
}  # fmt: skip
_ITEMS = 20


class _Simulation:
    """Cases, and answers of a given skill, on one task."""

    def __init__(self, task: Task) -> None:
        self.vocabulary: Vocabulary = load_vocabulary(task)
        self.scorer = Scorer(self.vocabulary, Matcher(self.vocabulary))
        codes = sorted(code for code in self.vocabulary.pool.titles if len(code) >= 5)
        codes = [code for code in codes if len(code) == 5] if task == "prescriptions" else codes
        self._codes = random.Random(0).sample(codes, min(len(codes), 2000))
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self._codes))))

    def codes(self, draw: random.Random, size: int) -> list[str]:
        return list(dict.fromkeys(draw.choices(self._codes, cum_weights=self._weights, k=size)))

    def items(self, draw: random.Random, gold: Sequence[str], skill: float) -> list[ScoredItem]:
        recall = draw.betavariate(6 * skill, 6 * (1 - skill))
        right = [code for code in gold if draw.random() < recall]
        items = []
        for code in dict.fromkeys(right + self.codes(draw, max(_ITEMS + 1 - len(right), 1))):
            title, luck = self.vocabulary.title(code), draw.random()
            if luck < 0.04:
                items.append(ScoredItem(None, f"unclear finding {draw.randrange(500)}", (), "none", 0.2, ()))
            elif luck < 0.04 + 0.1 * (1 - skill):
                items.append(ScoredItem(f"{code}9", title, (code,), "title", 1.0, (code,)))
            elif luck < 1 - skill:
                items.append(ScoredItem(None, title, (code,), "similar", 0.8, (code,)))
            else:
                items.append(ScoredItem(code, title, (code,), WRITTEN, 1.0, (code,), (code,)))
        return items


def fill_store(
    store: Store, *, models: int, cases: int, tasks: Sequence[Task] = TASKS, first_model: int = 0
) -> Run:
    """Record a complete simulated run. The last of its `models` rows is a baseline."""
    numbers = range(first_model, first_model + models - 1)
    names = [_MODELS[n] if n < len(_MODELS) else f"openai/simulated-{n}" for n in numbers]
    rows = tuple(LeaderboardRow(name, ZERO_SHOT, tuple(tasks)) for name in [*names, "baseline/frequent"])
    settings = {"endpoint": None, "parameters": {}, "window": 128_000, "max_output": 8000}
    identity = {
        "data": digest(["simulated", cases]), "prompts": digest("simulated"), "tasks": list(tasks),
        "reprompts": 2, "repeats": 1, "variants": [ZERO_SHOT], "models": dict.fromkeys(names, settings),
    }  # fmt: skip
    notice = "Simulated cases and answers. They say nothing about any real model."
    run = Run(runs.run_id(identity), time.time(), identity, rows, "simulated", "simulated", notice)
    simulations = {task: _Simulation(task) for task in tasks}
    admissions = [_case(number, simulations) for number in range(cases)]
    runs.save_run(store, run)
    invocation = runs.begin_invocation(
        store, run.id, {task: [case.id for case in admissions] for task in tasks},
        command="python -m benchmarks.report_speed", settings={"seed": 0}, prices={},
        scorers={task: simulation.scorer.description for task, simulation in simulations.items()},
    )  # fmt: skip
    for row in rows:
        for simulation in simulations.values():
            runs.save_answers(store, run, _answers(store, row, simulation, admissions))
    runs.end_invocation(store, invocation, "complete")
    return run


def _case(number: int, simulations: dict[Task, _Simulation]) -> Case:
    draw = random.Random(number)
    gold = {task: tuple(each.codes(draw, draw.randint(8, 30))) for task, each in simulations.items()}
    groups = {
        name: tuple(draw.choices(values, [1 / (rank + 1) for rank in range(len(values))]))
        for name, values in _GROUPS.items()
    }
    return Case(f"sim-{number:05}", f"p{number * 9 // 10}", gold, groups=groups)


def _answers(
    store: Store, row: LeaderboardRow, simulation: _Simulation, cases: Sequence[Case]
) -> Iterator[tuple[str, Case, ScoredAnswer]]:
    task, vocabulary = simulation.vocabulary.task, simulation.vocabulary
    draw = random.Random(f"{row.model} {task}")
    talent = 0.15 if row.is_baseline else random.Random(row.model).uniform(0.1, 0.6)
    skill = talent + draw.uniform(0, 0.12)
    price = (
        0.0 if row.model.startswith(("ollama", "hosted")) else 10 ** (4 * skill - 5 + draw.uniform(0, 0.5))
    )
    for case in cases:
        gold, luck = case.gold[task], 1.0 if row.is_baseline else draw.random() / (1 - skill) ** 2
        outcome: AnswerOutcome = "refusal" if luck < 0.02 else "list"
        items = simulation.items(draw, gold, skill) if outcome == "list" else []
        text = "\n".join(f"{item.written or ''} {item.phrase}".strip() for item in items) or "I cannot help."
        predicted = {code for item in items for code in item.codes}
        counts = Gold(gold, vocabulary).count(
            predicted, len({item.phrase for item in items if not item.codes})
        )
        reprompts = int(0.02 < luck < 0.1)
        answer = ScoredAnswer(
            row.label, task, case.id, 0, outcome, text, items, counts,
            first_counts=Gold(gold, vocabulary).count((), 0) if reprompts else counts,
            turns=[] if row.is_baseline else [_exchange(store, row.model, f"{task}: {case.id}", text, price)],
            reprompts=reprompts, truncated=0.1 < luck < 0.13, cut_off=0.13 < luck < 0.14,
        )  # fmt: skip
        yield simulation.scorer.id, case, answer


def _exchange(store: Store, model: str, question: str, text: str, cost_usd: float) -> str:
    request = Request(model, None, ({"role": "user", "content": question},), {"max_tokens": 8000})
    raw = {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": text}}]}
    reply = ProviderReply(text, usage=Usage(2000, 300), model_version=f"{model.rpartition('/')[2]}-0001")
    replies.save_request(store, request)
    replies.save_reply(store, request.key, model, raw, reply, cost_usd=cost_usd, price=None, batch=False)
    return request.key
