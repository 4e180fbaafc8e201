"""What each kind of result puts on the page of a report."""
