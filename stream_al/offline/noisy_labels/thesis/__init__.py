"""The methods of Bachhuber 2020, chapter 3, for a large pool of labels that rules have made."""
