"""The one filter for all that leaves a run: share links, exports, recipe exports, chat and notices."""
