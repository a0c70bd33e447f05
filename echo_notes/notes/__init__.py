"""Notes made from other notes: atomic notes, the wiki, the weekly report and translations."""
