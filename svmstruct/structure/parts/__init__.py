"""Plugins of parts. The core lays out w, scores the parts, and turns what a search chose into δΨ, Δ and gradients.

`layout` says where each kind has its weights, and `fitted` finds that for a plugin which gives one example at a time.
`kinds` does the arithmetic of one kind, and `blocks` of all kinds for some examples. `searches` hands a block's scores
to the plugin, and `passes` goes through the blocks. `derived` and `placement` give the hooks of any other plugin.
"""
