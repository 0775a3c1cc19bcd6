"""Every tuned number of change detection and of replay's choice. Lengths are in pixels, and steps in levels of 255.

`make bench ONLY="stories messages planted"` measures what they do, and ORIEL_TRACE=1 shows each one's part.
"""

from oriel.base.clock import SECOND_US, to_us
from oriel.base.geometry import Size

# Sampling: sampler.py and detector.py
SAMPLE_US = to_us(0.085)  # Frames that come faster are skipped. At 10 fps none is, and a 0.3 s flash is seen thrice.
SKIPPED_AREA = 100_000  # An exact frame with less damage is cheap, and is never skipped.

# Differences between samples: diff.py
CELL = 16  # The side of the cells in which change is noted: about a character or two.
EXACT_STEP = 6  # Levels. Less is dithering or a soft shadow, and cannot be seen.
LOSSY_STEP = 56  # A keyframe redraws the edges of text by up to about 45 levels; a typed character moves them by 90.
LOSSY_CHROMA_STEP = 28
FAINT_STEP = 14
NOISE_HEADROOM = 2  # Sensor noise peaks at under twice what it does in the median cell.
SHADE_STEP = 10  # In a cell's mean, where noise cancels out.
DRIFT_US = SECOND_US  # Shades that take longer than this to move by `SHADE_STEP` are the light drifting.
CHANGE_REACH = Size(2, 1)  # Cells. Joins the words of a line, and the lines of a paragraph.
SMALL_CHANGE = Size(
    160, 80
)  # Up to this size a change may be a caret, a pointer or a clock, and is measured to the pixel.
MAX_BOXES = 24
SCROLL_COLUMNS = 96  # Enough of a row to tell it from the other rows of a page.
SCROLL_VOTERS = 20
SCROLL_QUORUM = 6
SCROLL_HEIGHT = 64
TWO_PANES = 900  # A box this wide may take in a neighbour that moves in its own way.

# Carets, clocks and the pointer: noise.py
POINTER_SIDES = range(5, 73)
POINTER_PIXELS = 30
POINTER_BOXES = 4
POINTER_SHARE = 0.75  # Of a shape's pixels. The rest may be a shadow, or blend with what is under it.
POINTER_STEP = 32  # Levels.
GREY_STEP = 20
POINTER_MARGIN = (
    4  # Pixels around the learned shape that may be an outline, unseen on the background it was learned on.
)
POINTER_SHAPES = 3  # An arrow, a hand and an I-beam.
BLINK_US = to_us(0.75)  # Carets turn on or off every 0.5 to 0.6 s.
CARET_HEIGHTS = range(10, 65)
BEAT_SLACK_US = to_us(0.13)  # Sampling moves a tick by up to one frame.
BEATS = 2  # Equal intervals in a row that make a rhythm.
RHYTHM_US = 65 * SECOND_US  # Long enough for a clock without seconds.
MAX_RHYTHMS = 32

# Scenes: scenes.py
CUT_SPREAD = 0.35  # The share of the frame that lies near a change. Pages of text differ in little more.
CUT_JUMP = 2.5  # How many times the recent motion a cut is, in pixels or in colours.
MIN_COLOUR_SHIFT = 0.25  # The share of cells whose colour is new. Panning moves pixels, but keeps most colours.
STRANGE_STEP = 20  # Levels, over the whole frame.
SAME_SHAPES = 0.6  # Correlation.
RECENT_MOTION_US = to_us(0.45)
TRANSITION_US = to_us(0.15)  # A picture that lasts no longer than this is part of the cut.
SCENE_SETTLE_US = to_us(0.25)
MAX_SETTLE_US = to_us(0.6)  # A scene that keeps moving is shown as it is by then,
RETAKE_US = to_us(2.5)  # and shown again if it comes to rest before this.
CALM_SPREAD = 0.15

# Activity: activity.py
EPISODE_REACH = 3 * CELL
QUIET_US = to_us(0.45)  # Longer than the pause between keystrokes.
CHAPTER_US = 3 * SECOND_US  # Activity that goes on is told this often.
MOTION_STEPS = 3  # Something that changes this many times, and is taller than a few lines of text, is in motion.
MOTION_HEIGHT = 6 * CELL
MAX_EPISODES = 4  # Each may hold on to a frame.
MAX_CHANGES = 4  # In one frame. With more, each episode has one.
MAX_STANDING = 16
RESTING_SHARE = 0.7  # An episode is shown as it ended, unless that has less than this of what it had at its height.
GONE_SHARE = 0.1
FLICKER_US = to_us(0.15)  # Something small for a single frame is a pointer on its way.
BACKDROP_STEP_US = SECOND_US // 2  # The backdrop follows by one level this often, so a visitor stands out for a minute.
NOISE_STEP = 4
LEAST_WEIGHT = 0.04
SAME_EVENT_US = to_us(0.45)  # Text is found only partway into a fade.
FULL_STEP = 80  # Levels. A cell that changed by less counts for less.
HALF_MASS = 100  # Cells, about a toast. Weight grows ever more slowly with size.
# Beside a message's weight, which is up to 1.
KIND_WEIGHTS = {"flash": 0.45, "local": 0.28, "motion": 0.24}

# Finding lines: lines.py
STRONG_EDGE, WEAK_EDGE = 40, 18  # An edge is found at the first step in luma and lost under the second.
RULE_HEIGHT = 32  # An upright edge this long is a border, and no letter. A power of two.
PAPER_STEP, MOST_BORDERS = 8, 8  # A step in the paper that parts two lines, and how many are looked for in a row.
WORD_BYTES = 3  # A shorter run of edges is an icon, a caret or the pointer.
LINE_BREAK = 16  # A wider gap parts two lines; for large text, up to twice this.
SMALLEST_TEXT, LARGEST_TEXT = 4, 64  # A line's size is from its baseline to the top of its tall letters.
TALL_LETTER = 1.5  # In small ones, at most.
SHORTEST_LINE = 1.6  # In sizes.
FEWEST_STROKES = 8  # Edges in a line's busiest row.
BUSY_ROW, EMPTY_ROW = 0.4, 0.03  # Of those: a row through the small letters, and one between two lines.
SAME_LINE_EDGES, SAME_LINE_SHARE = 3, 0.005  # The edges that noise may cost a line: so many, and this share more;
BLURRED_SHARE, EVEN_LOSS = 0.2, 3.5  # or up to this share, if no letter has lost this many times the average.
KNOWN_LINES = 2048

# Following lines: states.py
FINE_AREA = 4_200_000  # Larger frames have larger text, and are searched at half size or less,
PHONE_WIDTH = 1100  # as are upright ones that are wider than this.
STEADY_SHARE = 0.62  # Of the edges around a point. Other text in the same place keeps up to about 0.6 by chance.
STEADY_LINE = 0.7  # Of the edges in and beside a line.
FRESH_EDGES = 8  # About half a small letter.
OVER_MOTION = 0.22  # The share of its edges that a line may lose or gain to what moves behind it.
CLEAR_SIZE = 7  # Lower rows of edges are mostly dots, dashes and dithering.
CLEAR_CONTRAST = 90  # Between ink and paper. Textures seldom have as much.
TWO_PAPERS = 110  # Between the means of a line's two ends.
KEPT_SHARE, EDIT_US = 0.88, to_us(0.5)  # A line that keeps this share of one that went this lately is an edit of it.
SPOT_HEIGHT, MOST_SPOTS = 64, 3  # So few changes, and so low, are the pointer or a highlight.
BLOCK_STEP = 6  # By which a thumbnail's pixel must differ to count. Codec noise moves one by up to 3.
WHOLE_STATE_US = to_us(30)

# Weights: score.py. A short message on a plate of its own comes to about 12, and a line of a page to about 0.5.
LETTER_WIDTH, USUAL_TEXT = 0.72, 10  # A letter's width in sizes, and the size of text on a 1x screen.
SHORT_LINE, SENTENCE, LONGEST_LINE = 6, 40, 80  # In letters. Shorter lines are mostly icons and numbers.
READABLE_US = to_us(0.28)  # Shorter stays are mostly a stutter in something moving.
LONG_STAY_US, STAY_POWER = to_us(2), 0.15  # Up to this, a longer stay counts for a little more.
UNCHANGED, WENT, CAME = 0.05, 0.45, 0.8  # Beside what both came and went within the stretch.
BRIEF, BRIEF_US = 1.0, to_us(4)  # A message that came and went gains up to this share, and half if it stayed this long.
MESSAGE = 12  # The crowd that a message is to itself: the roots of the lengths of two lines.
CROWDED, ALONE = 0.8, 1.6  # The part of the weight that a crowd shares, and the part that only a message has.
MOVED = 0.8  # What each known line that moved adds to the crowd.
GROWN_TALLER = 1.6  # A line of words that gets this much taller was not typed on.
CROWD_US = to_us(2)  # Each of these differences makes two lines a third as alike: in when they came,
STAY_APART = 0.4  # in what share of a long stay they stayed,
PAPER_APART, INK_APART = 13, 36  # in their colours,
SIZE_APART, PLACE_APART = 0.7, 600  # in the logarithm of their size, and in where they begin.
SAME_PAGE = 0.25  # Two that came and went together are at least this alike.
LAST_LINE, LONG_PAUSE_US, PAUSE_POWER = 17, to_us(1.5), 0.5  # The least weight of a block's last line, by the pause.
SAME_MARGIN = 64
PAGE, PAGE_COLOURS = 60, 0.5  # With much more than this in its colours at any time, a line loses this share.
SURE_TEXT = 0.7  # The clarity from which a line's size is believed.
MESSAGE_ROOM = 0.45  # A heavy line is drawn up to this much larger than it needs, as misreading it costs the most.
CHOICE, CHOICE_SHARE = 4, 0.6  # What was pointed at weighs this share of what came of it, up to this much.
CHOICE_US, CHOICES_APART_US = to_us(3), to_us(0.7)  # How long the pointer may have rested; closer ones share.
CHOICE_REACH = 30  # In usual sizes: how far to the pointer's left its line may end.
CLICK, CLICK_REACH, MOST_CLICKS = (
    4,
    8,
    64,
)  # A click's weight, how far around it is shown, and how many are used.
MARK, MARK_LINES = 5, 6  # A wordless moment's weight is multiplied by this, and it is drawn so many lines high.
FULL_MARK = 3200  # The area under which it weighs less: it may be only the pointer.
LARGEST_MARK = 0.1  # Of the frame. A larger one shows in the storyboard.

# Flashes: messages.py, moment.py and telling.py
BRIEFEST_US, FLASH_US = to_us(0.17), 10 * SECOND_US  # What stays longer was there to be seen.
GONE_US = to_us(0.25)  # The wait for the rest of a message to go, or for a scrolled line to come to rest.
FLASH_WEIGHT, FULL_MESSAGE = 3.5, 12  # The least weight of a line that is called a flash; and of a moment of weight 1.
DIALOG_GAP = 4  # In sizes, from a dialog's title to its text.
NAMED_WEIGHT, NAMED_SHARE = 0.1, 0.7  # A later flash hides an earlier one only with this share of its weight.
SHOWN, ABOUT_MARGIN = 0.5, 16

# The story: timeline.py and story.py
HEAVY, HEAVY_POWER = 3, 0.6  # Past this, weight grows faster, so that a tile of many light lines yields to a message.
QUIET, MOST_BOOST = 3, 6  # New subjects are scaled up, by at most this, until the heaviest weighs that much.
REFINED_US = to_us(0.3)
SCENE, INSET_SCENE = 16, 0.5  # A scene's weight, and how well an inset shows it.
STEP, STEP_US = 22, to_us(1.5)  # The weight of a step that stays this long.
SAME_LEVELS, DISTINCT_LEVELS, STEP_POWER = 0.15, 20, 0.35  # From two thumbnails' mean difference to how unlike.
NEAR_SHARE, TIME_SHARE = 0.15, 0.5  # An unlike frame stands for a step this well at best, within this of the stretch.
LARGE_FRAME, FRAME_POWER = 0.25, 0.12  # Up to this share of a sheet, a larger frame tells a little more.
SETTLED_US, UNSETTLED = to_us(0.4), 0.15  # A state that stays less shows things worse, by up to this share.
FADE_US, FADING = to_us(0.3), 0.6  # So close to either end of its stay, a line shows only this well.
READING_SIZE, ILLEGIBLE_SIZE = 7.2, 4.0  # As drawn. The first is that of a 9 px font.
MOST_ENLARGED = 1.25
MESSAGE_HEIGHT, LINE_GAP, WORD_GAP = 14, 1.4, 3  # In sizes: lines this close are one message, up to this height.
MARGIN, NARROWEST = 1.0, 1.0  # An inset's margin in sizes, and its least width in heights.
ANCHORS, REACHES = (0, 0.5, 1), (4, 30)  # Where in an inset its line may be; how many sizes to each side it reaches.
SLIGHT = 0.08  # Of a state's heaviest subject. Lighter ones do not widen an inset.
SEEN_AGAIN = 0.08  # What is left of a subject's weight for each state that has it, in picking states for insets.
STAGE_STEP, STAGE_MARGIN = 8, 24
SMALLEST_STAGE, LARGEST_STAGE = 0.4, 0.65  # Of the frame's sides; and of its area, past which cropping gains little.
MOST_SUBJECTS, MOST_STATES, MOST_LINES, MOST_STEPS, MOST_SEEDS = 600, 32, 64, 48, 10  # These bound the work.

# The choice: select.py
ROWS, LOWEST_ROW = (1, 2, 3, 4, 5), 100
ENDS_SHARE = 0.7  # Of a sheet, for its first and last frames.
LEAST_GAIN, AREA_WORTH = 0.8, 4e-6  # A tile has to add this much, and this for each of its pixels;
TOKEN_WORTH = 0.015  # and a larger sheet this for each token.
MOST_TRIES, MOST_ZOOM = 40, 2.5
PAIR, PAIR_SCALE = 30, 0.4  # The weight of a glitch's two tiles, at this scale or more.
MOST_PAIRS, PAIR_MARGIN = 6, 32
HELD_LINE, OFF_CENTRE = 0.1, 4  # In sliding a crop, beside 1 for a cut line: a whole one, and moving by its own size.
FADED_LETTERS = 2  # In line heights.

# Long spans: outline.py
LONG_SPAN_US = 120 * SECOND_US  # Up to this, a replay reads every state.
SLOTS = 32  # A longer span is sampled in this many, two for each tile.
MOST_SCENES, MOST_MESSAGES = 24, 12  # The longest and the heaviest.
LONG_SCENE, FULL_SCENE_US = 160, to_us(4)  # A scene that lasts this long outweighs any second frame of another.
QUICK_CUTS_US = (to_us(4), to_us(8), to_us(11))  # Closer cuts are a run, by the first that leaves few scenes.
MOST_CUTS = 256  # In a run that is searched for its plainest.
CROWDED_PARTS = 12  # With more scenes than tiles, so many even parts of the span stand for them.
PARTS, LONG_PART = 8, 6  # Otherwise so many parts each have this weight, unless they are still.
SAME_SIGHT = 16  # Over minutes, a camera's exposure moves a thumbnail's pixel by up to this.
LONG_MESSAGE = 3  # A flash of weight 1 counts this many times, as it can be had no other way.
LONG_STEPS, LONG_MESSAGES = 320, 60  # What the steps weigh together, at most; and the flashes and small changes.
CLEAR_MESSAGE, BRIEF_SCENE_US = 0.5, SECOND_US  # From this weight, or this length, one with no tile is "left out".

# Sampling a file that has not been examined: cuts.py
SHORT_SCENE_US = 10 * SECOND_US  # A shorter scene may fall between two samples.
FEWEST_SAMPLES = 32  # Of a stretch, if it has the keyframes.
BURST_SHARE, BURST_WEIGHT = 0.01, 0.2  # Of the frames, how many are decoded to reach bursts; and their moments' weight.
JUMP, JUMP_FRAMES, JUMP_OF_KEY = 2.5, 12, 0.25  # Times the largest of so many neighbours; and the share of a keyframe.
MOST_JUMPS, BARE_SHARE = 24, 8  # An eighth of the stretch with no keyframe is sampled evenly, jumps or none.
CUT_STEP, CUT_REACH = 4, 3  # Levels in a thumbnail; and the samples to each side that say what is usual.

# Glitches: glitches.py
GLIMPSE_ROWS = 180  # So many rows of a square frame are looked at: every eighth at 1080p, which crosses most text.
GLIMPSE_CELL = Size(4, 2)  # The samples in a cell, which is 16 px square at 1080p.
GLITCH_STEP = 12  # Levels, in the mean of a cell's samples.
GLITCH_US = to_us(0.15)  # What stays longer is a flash.
CALM_US, BACK_US = to_us(0.12), to_us(0.05)  # How long its place must have been still, and must stay as it was.
CALM_FRAMES, LEAST_CALM_US = 2.5, to_us(0.04)  # Where frames come fast, so many still ones are enough.
GLITCH_REACH = Size(5, 4)  # Cells. Joins the parts of a table or of a page.
GLITCH_CELLS, GLITCH_SIDE = 8, 80  # Fewer cells, or no side of this many pixels, is a pointer, a caret or a spinner.
CLEAR_GLITCH = 20  # Cells, for a weight of 1.
LEFT_SHARE = 0.2  # Of the difference. So much may remain: a page often comes back with a word changed.
EXACT_SHARE = 0.02  # Only so much, if it is to flicker again at once.
SLIGHT_SHARE = 0.5  # And so much in the whole frame, where something else may be beginning.
CLEAR_STEP = 28  # Levels. A fainter cell may be a highlight under the pointer.
BAND_HEIGHT, BAND_US = 4, to_us(0.06)  # Cells. So low a one must be this brief, with nothing moving near it.
SAME_DETAIL = 0.8  # Correlation. Of a small place that has only changed colour.
BUSY_SHARE = 0.5  # With this many moving cells beside it for each of its own, it may be part of that motion.
WIDE_GLITCH, VEILED_SHARE = 0.1, 0.5  # Of the frame, and of its still cells. With both, even a faint one counts.
MOST_DEPARTURES = 3  # That are followed at once.
OUTGROWN = 4  # Times the difference, from one frame to a later one.
REPEATS, REPEATS_US = 3, to_us(3)  # After so many in one place in this time, it is a strobe or an animation.

# Frame by frame: steps.py, runs.py and shift.py
SHORT_WINDOW_US = to_us(2.5)
RATE_FRAMES = 8  # Fewer in a window do not show the rate of a recording.
BLOCK = 8  # The side of the blocks whose means are compared. Noise cancels out in them.
FADE_PATCH, WIDE_STEP = Size(5, 3), 3  # Noise does not move so many blocks all one way by more than this.
FADE_STEP, FADE_FRAMES = 0.4, 2  # A fade goes on while its whole place moves by this much within so many frames.
PLACE_REACH = Size(6, 4)  # Blocks. Closer changes are one place.
KEYFRAME_SLACK = 2  # A keyframe draws everything anew, and mends what motion had blurred.
MOST_PLACES = 12
BACKDROP = 0.6  # A faint change over this share of the frame is a backdrop to what moves sharply.
RUN_GAP_US = to_us(0.35)  # A longer rest parts two runs.
BLIP_STEPS = 4  # The changed frames within which a blip is over.
BLIP_JUMP = 3  # How many times the step before it a departure is; a swing turns round more gently.
BACK_SHARE = 0.03  # Of the blocks that departed. The rest may be the pointer, or a typed letter.
OUTLIER = 1.5  # How much further from its neighbours than they are from each other a frame is, to be kept.
STALL_GAPS, STALL_US = 2.5, to_us(0.045)  # A stall is this many of a run's usual gaps, and this long.
SUDDEN_STEP = 20  # In a block, where a stall ends.
STALL_SHARE = 0.15  # Of a run's largest step. The last pixels of an eased motion also come far apart.
SHIFT_WINDOW, SHIFT_TRIES = 1024, 6
SHIFT_EDGES = 24  # The fewest edges that are followed.
WHOLLY_MOVED, MOSTLY_MOVED = 0.9, 0.65  # Of the edges that changed.
