"""Airflow DAGs in which states and trigger rules decide who releases a task."""

from compat import AIRFLOW_3, empty, example, fail, skip, sleep, standard

LONG = 10

with example("branch"):
    choose = standard("operators.python", "BranchPythonOperator")(task_id="choose", python_callable=lambda: "taken")
    join = sleep("join", trigger_rule="none_failed_min_one_success")
    choose >> sleep("taken", 2) >> join
    choose >> sleep("not_taken") >> sleep("not_taken_2") >> join

# One task for each rule, named after it. Trace each with --end-task-id.
with example("trigger_rules"):
    quick_ok, slow_ok = sleep("quick_ok"), sleep("slow_ok", LONG)
    quick_fail, slow_fail = fail("quick_fail"), fail("slow_fail", LONG)
    quick_skip, slow_skip = skip("quick_skip"), skip("slow_skip", LONG)
    upstreams = {
        "all_success": [quick_ok, slow_ok],
        "all_failed": [quick_fail, slow_fail],
        "all_done": [quick_ok, slow_fail],
        "all_skipped": [quick_skip, slow_skip],
        "one_success": [quick_ok, quick_fail, slow_ok],
        "one_failed": [quick_ok, quick_fail, slow_fail],
        "one_done": [quick_fail, quick_skip, slow_ok],
        "none_failed": [quick_ok, slow_skip],
        "none_skipped": [quick_ok, slow_fail],
        "none_failed_min_one_success": [quick_skip, slow_ok],
        "always": [slow_ok],
        **({"all_done_min_one_success": [quick_ok, slow_fail]} if AIRFLOW_3 else {}),
    }
    for rule, tasks in upstreams.items():
        tasks >> empty(rule, trigger_rule=rule)

with example("setup_teardown"):
    create, drop = sleep("create"), sleep("drop", 1)
    create >> [sleep("quick"), sleep("slow", LONG)] >> drop.as_teardown(setups=create)

# The all_done leaf makes this run a success, though a task failed.
with example("green_with_failure"):
    fail("load", 1, retries=1, retry_delay=1) >> sleep("publish") >> sleep("clean_up", trigger_rule="all_done")

with example("failing"):
    sleep("extract") >> fail("load", 1) >> [sleep("publish"), sleep("notify")]
