"""Every constant of the planner, with its unit and its reason. None is the user's to set."""

# What a query gets if it does not say, and what it may ask.
AIMED_CLEARANCE = 0.02  # m
PROMISED_CLEARANCE = 0.001  # m; small, so that narrow ways stay open
GREATEST_CLEARANCE = 1.0  # m; more is reported as this, and taken for a mistake of units if it is asked for
TIME_BUDGET = 1.0  # s
EXACT_DISTANCE, EXACT_ANGLE = 1e-4, 5e-4  # m, rad: how closely a target with no tolerance is met

# Distances.
SAMPLING_MARGIN = 1e-4  # m kept on top of the error of sampling, so that saved files pass `check` too
SELF_CLEARANCE = 0.008  # m aimed for between links, some of which are always near each other
ALLOWANCE = 0.004  # m added to the aim, for what a soft cost at sampled times gives away
FORESIGHT = 0.012  # m beyond the aim within which an obstacle is shown to the solver
SLIP = 5e-4  # m that a load keeps even in work, since the tool is not quite still while the fingers close
TOUCH_DEPTH = 0.002  # m of overlap that count as a touch, where touching is allowed
NEAR_END = 0.1  # m of the bound on a link's motion, plus ten promised clearances: so far an end excuses what it lacks
TRAVEL_GIVE, WORK_GIVE = 0.0015, 0.05  # m: standard deviations of a shortfall from the aim. Work hardly yields.
LIMIT_MARGIN = 0.004  # rad or m that the solver keeps from a joint limit
COLLISION_SPACING = 0.09  # m of the bound on a link's motion between the solver's samples
MOVE_DENSITY = 0.65  # of those samples in a plain move's first attempt, whose guess already has room
VERDICT_SPACING = 0.03  # rad of joint motion between the verdict's samples of a tolerance

# The smoothness prior: standard deviations in radians, with time in units of a typical stretch of the motion.
SKILL_SMOOTHNESS = 0.18, 10.0  # of velocity and of acceleration
MOVE_SMOOTHNESS = 0.5, 2.0
TYPICAL_LENGTH = 0.8  # m of the tool's path in that stretch

# Pace, where no demonstration gives it.
TRAVEL_SPEED, TRAVEL_SPIN = 0.15, 0.4  # m/s, rad/s on average
MOST_HASTE = 2.0  # times the taught speed, at which travel is given longer
GENTLE_TIME = 0.5  # s: the shortest lead-in, and the time in which a recording that was cut in motion comes to rest
CATCHING_UP = 0.3  # s in which a tool that is just outside the work's tolerance is back
NEARLY_ON = 2.5  # tolerances; a replan from further off first travels back to the work
SPEED_NOISE = 0.02  # of the velocity limits, by which a measured velocity may be off

# Radians by which bounding the jerk may round a path off. They matter under a low jerk limit, where more is quicker.
ROUNDING_OF_WORK, ROUNDING_OF_MOVES = 0.001, 0.005

# Pace, in a skill that handles things. An arm that is run at its limits lags by more than such work allows.
HANDLING_SPIN = 1.0  # rad/s at which the hand may turn
HANDLING_VIGOUR = 0.4  # of the acceleration limits

# The spline's knots.
KNOT_SPACING = 0.45  # rad along a way that was sampled
TOOL_KNOT_SPACING = 0.05  # m of the tool's path, in a skill
LEAST_SEGMENTS, MOST_SEGMENTS = 7, 40  # in travel
SPLINE_ERROR = 2e-4  # m by which a spline in joint space misses a smooth tool path; the prior is no stiffer
FIT = 0.25  # of the work's tolerance, by which the spline may miss it
FIRST_REPLAN_KNOT = 0.03  # s; a measured state is corrected over a few of these

# Initial guesses.
TOLERANCE_METRES = 0.01  # what one tolerance weighs in inverse kinematics, which is on a path within as much
IK_STEPS = 6  # from each pose to the next
SAME_BRANCH = 0.3  # rad between two solutions for one pose
MENDABLE_DEPTH = 0.015  # m; from deeper in an obstacle, sampling a way round is quicker than solving
TRIES = 3  # of one kind, before another: then travel has no prior, and is on ever more knots or else proven free
IMPROBABLE = 400.0  # a safe plan that costs more has gone a long way round, so others are tried; most cost under 100
SEARCH_EFFORT = 1500  # configurations checked in the first attempt to find a way; later ones get more
GREATEST_TWIST = 2.0  # rad from a taught turn, so that travel never makes it the other way round
