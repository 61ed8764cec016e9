"""Compiling less for a kernel that another kernel calls.

numba would optimise it, give it a wrapper for Python and turn it into machine code, and then do the first and the last
again in each caller, which gets a copy. Here only the outermost kernel does those.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core import codegen, compiler

from svmstruct.compiled.cache_key import Uncacheable, give_own_name


class _Library(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        module = self._final_module
        # Kernels that call each other in a circle find each other's machine code by name, so they need their own.
        if not any("unresolved" in variable.name for variable in module.global_variables):
            self._shared_module = module.clone()
            for function in module.functions:
                if not function.is_declaration and function.linkage == Linkage.external:
                    self._shared_module.get_function(function.name).linkage = Linkage.linkonce_odr
                if not function.is_declaration:
                    function.linkage = Linkage.available_externally  # for which no machine code is made
        super()._finalize_final_module()


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def attach(dispatcher: Any, options: dict[str, Any]) -> None:
    """Send the calls from other kernels to a second dispatcher."""

    @functools.cache
    def callee() -> Any:
        with contextlib.suppress(Uncacheable):  # then no other process sees its name
            give_own_name(dispatcher)
        return numba.njit(**options, no_cpython_wrapper=True, pipeline_class=_Compiler)(dispatcher.py_func)

    def get_call_template(*arguments: Any) -> Any:
        with dispatcher._compiling_counter:  # by which numba knows a recursive call
            return callee().get_call_template(*arguments)

    dispatcher.get_call_template = get_call_template
    dispatcher.get_overload = lambda signature: callee().get_overload(signature)
