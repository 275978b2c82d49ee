// The numbers that trade false alarms against missed slowdowns. Choose them with `bench/gate/index.ts --tuning`.
// `bench/gate/rules.ts` shows what each is worth.
// A spread is a standard deviation of log durations, and its weight is the number of runs that it counts for.

// Noise

/** A task's start and end wobble by a fraction of a second however short it is. This keeps that from looking large. */
export const OFFSET_SECONDS = 2;
/** A short history borrows this spread. It is typical of tasks that call a warehouse. */
export const BORROWED_SPREAD = { size: 0.05, weight: 1 } as const;
/** Runs that happen to agree exactly, as when durations are rounded, do not show that there is no noise. */
export const LEAST_SPREAD = 0.01;
/** The spread of a DAG's other tasks counts for at least as many runs of a task's own: more, the more alike the tasks are. */
export const LEAST_DAG_WEIGHT = 3;
/** A task that varies this many times as much as the rest is of another kind, and they say nothing of it. */
export const UNLIKE_RATIO = 3;

/** Rounded times often equal their median, so the spread around it may undercut that of the jumps by no more than this. */
export const MOST_JITTER_CUT = 2;

// Levels and change points

/** Two runs at one level are seldom further apart than this many standard deviations. */
export const ALIKE = 3;
/** A run this many standard deviations from its level says nothing about that level. */
export const WILD = 4;
/** A little more than one wild run costs, so a new level takes two runs, or three if the old one then comes back. */
export const CUT_PENALTY = 18;
/** Where the code changed, one run that is unlike the rest is enough. */
export const NEW_CODE_PENALTY = ALIKE ** 2;
/** A judged run agrees with a lone slow run if it is no more standard deviations below it than two runs may differ by. */
export const MERGED_REACH = 5;
/** If this share of one commit's runs lies off its level, the task is noisy. Fewer are flukes. */
export const NOISY_SHARE = 0.25;
/** A level that moves by less than a few times this is not worth a line, nor worth correcting a history for. */
export const LEAST_STEP_NOISE = 0.03;
/** As many runs in a row are more likely a lasting change than bad luck or a weekend. */
export const LASTING_RUNS = 3;
/** Older runs count only toward drift. */
export const RECENT_RUNS = 20;
/** Noise cancels in a price, so more runs than this barely move it, and each costs two replays. */
export const SAMPLED_RUNS = 10;

// Findings

/** The share of harmless runs in which some task is found slower. Only the few that cost enough then raise an alarm. */
export const FALSE_ALARM_RATE = 0.05;
/** The test of many tasks together is one more among the suspects', and seldom the one that matters. */
export const POOLED_RATE = FALSE_ALARM_RATE / 10;
/** A tight deadline makes any finding costly, so a sure one must pass at this share of the usual rate. */
export const SURE_RATE_SHARE = 0.002;
/** In one run alone, it also rises this many times as far as any task ever did by chance. */
export const SURE_FLUKES = 2;
/** A sure finding also slows its task by this factor, in every run. */
export const SURE_FACTOR = 1.1;
/** A run is not cleared if its noise could hide a slowdown of this many times the tolerance. */
export const HIDDEN_TOLERANCES = 3;
/** Nor is it cleared if every judged run is this many times the tolerance over the usual, whatever the noise. */
export const UNEXPLAINED_TOLERANCES = 1.5;
/** One run's time resembles the last one's, so a rise is familiar if the newest baseline run had this share of it. */
export const BEGUN_SHARE = 2 / 3;
/** An earlier rise is like today's if it was this share of its size. */
export const LIKE_SHARE = 0.5;
/** One such step up is as likely a merge. This many in the recent runs are a habit. */
export const CLIMBING_STEPS = 2;
/** Below this, a task's time is all start-up, and a ratio of it means nothing. */
export const SHORTEST_SCALED_SECONDS = 1;
/** A slowdown counts as hidden if it would show as little as the judged runs did this often. */
export const HIDDEN_RATE = 0.05;
/** A baseline is called noisy if it takes this many times the tolerance to find a change. */
export const NOISY_TOLERANCES = 2;
/** With fewer runs, neither a trend nor the noise is well known. */
export const FEW_RUNS = 5;
/** A trend must be this many standard errors from none, and a jump this many deviations from the others to be a merge. */
export const CLEAR_DEVIATIONS = 4;

// Control runs

/** A change is clearly fine if its times, taken at face value, cost no more than this share of the tolerance. */
export const FINE_SHARE = 0.5;
/** One turn of each side shows nothing of how much either varies. */
export const FEWEST_TURNS = 2;
/** Turns end early, and a small cost counts against a deadline, if the gap between the sides is this share of their difference. */
export const SURE_GAP_SHARE = 0.75;
/** A later turn that takes under this share of a task's usual time has not done the task's work. */
export const HOLLOW_SHARE = 0.5;

// The workers' load

/** With fewer tasks, a change to one of them cannot be told from a slow run. */
export const FEWEST_TASKS_FOR_OUTLIERS = 3;
/** A run is cold or busy if three in four of its tasks took this much longer than in the calm runs. */
export const OUTLIER_SHIFT = Math.log(1.1);
/** One task alone is too easily slow by itself to speak for the workers, unless the change is known to have spared it. */
export const FEWEST_GAUGES = 2;
/** The share of ordinary runs in which the load is taken to be unusual. */
export const UNUSUAL_LOAD_RATE = 0.005;
/** Real workers vary by at least this from one run to the next. */
export const LEAST_LOAD_SPREAD = { size: 0.01, weight: 2 } as const;
/** Load falls unevenly. On real CPU-bound tasks, its logarithm varied from task to task by up to this share of itself. */
export const UNEVEN_SHARE = 0.25;
/** It varied by no more than this, which counts for as much as six of a run's own tasks. */
export const MOST_UNEVEN = { size: 0.18, weight: 6 } as const;
/** Load is less well known than a task's own noise, so a task must stand out from it at this share of the usual rate. */
export const RATE_SHARE_UNDER_LOAD = 0.1;
/** Workers that are less than a tenth faster are as likely on a good day. */
export const LIFTED_FACTOR = 0.9;

// Waits

/** One baseline run in ten may have been held up by anything at all. */
export const USUAL_IDLE_SHARE = 0.9;
/** In a history this long, one old run may have been unlucky. */
export const LONG_HISTORY = 5;
/** Failed tries count as work up to this many times the task's own time, which is as many retries as most tasks have. */
export const MOST_FAILED_WORK = 3;
/** A smaller rise in the time to start is within what the scheduler and a worker do by themselves. */
export const LEAST_LAUNCH_RISE_SECONDS = 2;
/** Slow code or a slow image delays each start by about the same, and a queue does not. It takes this many to tell. */
export const FEWEST_LAUNCHES = 3;
/** Times to start that lie within this ratio of each other are about the same. */
export const STEADY_RATIO = 1.25;
/** A task's own limit shows in most runs, but a crowded hour can hide it in one or two. */
export const RUNS_THAT_LIFT_A_LIMIT = 3;
/** A sensor that ends this soon after a task, run after run, is watching it: a poke and its report take about as long. */
export const AT_ONCE_SECONDS = 3;
/** The share of unrelated sensors that may be taken to watch a task. A DAG has few, and a wrong link misprices every run. */
export const WATCH_RATE = 0.001;

// Steps in production. Choose these with `bench/watch/index.ts --tuning`. Deviations are robust ones, of the runs before.

/** Two levels lie this many standard errors apart, if a merge that touched the task is to be blamed. */
export const LIKELY_ERRORS = 4.5;
/** It is also enough that every run after it tops the slowest recent one by this many deviations from run to run. */
export const CLEAR_JITTERS = 2;
/** With no such merge, a step has only its size to go by, and every task has a chance to show one each day. */
export const SURE_ERRORS = 7;
/** A step came neither before nor after runs that fit their own side better by this much, in squared deviations. */
export const PLACED_EVIDENCE = 5;
/** Nearly every run after a step shows this share of it, so that one or two wild runs are no step. */
export const SHOWN_SHARE = 1 / 3;
/** One or two runs speak for a step only if they lie this many deviations out, and take this many times as long. */
export const EARLY_DEVIATIONS = 6;
export const EARLY_FACTOR = 1.5;
/** An earlier run was like the new level if it had this share of the step. */
export const SEEN_SHARE = 0.7;
/** A week of nights outlasts a weekend, a month's end and most spells of a busy cluster. */
export const SETTLED_RUNS = 7;
/** A weekday or an hour has a level of its own if it lies this many deviations from the rest in two periods, and fewer in more. */
export const SEASON_DEVIATIONS = 2.5;
