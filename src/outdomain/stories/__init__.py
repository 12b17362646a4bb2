"""Generated stories judged by commonsense transfer and by reference-free measures."""
