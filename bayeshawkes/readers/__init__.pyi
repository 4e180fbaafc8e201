from .read import InstrumentsLeftOut as InstrumentsLeftOut
from .read import read_events as read_events
from .read import read_instruments as read_instruments
from .slices import events_from_slices as events_from_slices
