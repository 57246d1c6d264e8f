"""Views for people who open the store with sqlite-utils or Datasette. They hold no data of their own.

Their columns are documented, so add to them but never rename one.
"""

from runner.store.records import REVIEW

_F1 = "coalesce(2.0 * {tp} / nullif(2 * {tp} + {fp} + {fn}, 0), 0.0)"
_SUMS = f"""sum(tp) as tp, sum(fp) as fp, sum(fn) as fn,
    1.0 * sum(tp) / max(sum(tp) + sum(fp), 1) as precision,
    1.0 * sum(tp) / max(sum(tp) + sum(fn), 1) as recall,
    {_F1.format(tp="sum(tp)", fp="sum(fp)", fn="sum(fn)")}"""

VIEWS: dict[str, str] = {
    "run_list": f"""
select runs.id as run, datetime(created_at, 'unixepoch') as created, i.id as invocation, i.state,
    json_extract(definition, '$.data_name') as data,
    json_extract(definition, '$.identity.data') as data_checksum,
    coalesce(json_extract(definition, '$.identity.repeats'), 1) as repeats,
    (select case when count(*) = count(nano_usd) then total(nano_usd * (state = 'billed')) / 1e9 end
        from calls where calls.run = runs.id) as cost_usd,
    i.command, i.result
from runs join invocations i
    on i.id = (select id from invocations where run = runs.id order by started_at desc limit 1)
where runs.id not like '{REVIEW}%'
""",
    "case_answers": """
select r.run, a.label as model, a.task, a.case_id, c.patient, a.repeat, a.outcome, a.reprompts,
    a.truncated, a.cut_off, a.text, json_extract(c.gold, '$.' || a.task) as gold, a.items, a.counts,
    json_extract(i.scorers, '$.' || a.task || '.levels') as levels, a.turns
from run_list r
join invocations i on i.id = r.invocation
join answers a on a.run = r.run and a.scorer = json_extract(i.scorers, '$.' || a.task || '.id')
join cases c on c.data = r.data_checksum and c.id = a.case_id
where (i.id, a.task, a.case_id) in (select invocation, task, case_id from selection)
    and (r.repeats = 1 or r.repeats <= (select count(*) from answers b where b.run = a.run
        and b.scorer = a.scorer and b.label = a.label and b.task = a.task and b.case_id = a.case_id))
""",
    "case_counts": """
select run, model, task, case_id, patient, repeat, level.key + 1 as depth,
    json_extract(levels, '$[' || level.key || ']') as level, json_extract(level.value, '$[0]') as tp,
    json_extract(level.value, '$[1]') as fp, json_extract(level.value, '$[2]') as fn
from case_answers, json_each(counts) as level
""",
    "case_items": """
select run, model, task, case_id, repeat, item.key + 1 as position,
    json_extract(item.value, '$[0]') as written, json_extract(item.value, '$[1]') as phrase,
    json_extract(item.value, '$[2]') as codes, json_extract(item.value, '$[3]') as method,
    json_extract(item.value, '$[4]') as similarity
from case_answers, json_each(items) as item
""",
    "case_groups": """
select r.run, c.id as case_id, grouping.key as name, member.value as value
from run_list r join cases c on c.data = r.data_checksum,
    json_each(c."groups") as grouping, json_each(grouping.value) as member
where (r.invocation, c.id) in (select invocation, case_id from selection)
""",
    "level_scores": f"""
select run, model, task, depth, level, count(distinct case_id) as scored, {_SUMS} as f1
from case_counts group by run, model, task, depth
""",
    "task_scores": f"""
select run, model, task, count(distinct case_id) as scored, {_SUMS} as micro_f1
from case_counts group by run, model, task
""",
}
