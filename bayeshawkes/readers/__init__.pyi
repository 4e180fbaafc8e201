from .instruments import InstrumentsLeftOut as InstrumentsLeftOut
from .instruments import read_instruments as read_instruments
from .read import read_events as read_events
from .slices import events_from_slices as events_from_slices
