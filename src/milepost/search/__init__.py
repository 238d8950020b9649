"""Search by keywords and by meaning, in English and Chinese. Start at ranking.py."""
