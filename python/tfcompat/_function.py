"""What `tf.function` returns: a Python function, and a trace of it for each kind of call."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any

from tfcompat import _core, _func_graph, _initial_values, _pickling, _trace_cache, nest
from tfcompat._concrete_function import ANY_ARGUMENTS, ConcreteFunction, append_tensors
from tfcompat._func_graph import NO_RESULT, FuncGraph
from tfcompat._layout import Description, count_slots, fill_slots, read_slots
from tfcompat._placeholders import Placeholders
from tfcompat._tensor_spec import TensorSpec, TypeSpec
from tfcompat._turns import turn_at

_Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _are_subtypes(specs: Sequence[Any], others: Sequence[Any]) -> bool:
    return all(spec.is_subtype_of(other) for spec, other in zip(specs, others, strict=True))


class _Traces:
    """The traces for one layout of the arguments."""

    def __init__(self) -> None:
        self.by_specs: dict[tuple[Any, ...], ConcreteFunction] = {}
        self.general: list[ConcreteFunction] = []  # Those that calls with other specs may fit.
        self.watchers: list[Any] = []  # Weak references that drop the traces when an object in the layout dies.

    def find(self, specs: tuple[Any, ...]) -> ConcreteFunction | None:
        """The most specific trace that the specs fit."""
        best = self.by_specs.get(specs)
        for trace in () if best else self.general:
            if _are_subtypes(specs, trace._specs) and (best is None or _are_subtypes(trace._specs, best._specs)):
                best = trace
        return best

    def relaxed(self, specs: list[Any]) -> list[Any]:
        """The specs, widened to cover every earlier trace that they have a common supertype with."""
        for earlier in self.by_specs:
            common = [spec.most_specific_common_supertype([old]) for spec, old in zip(specs, earlier, strict=True)]
            specs = specs if any(spec is None for spec in common) else common
        return specs


class _Signature:
    """Works out `__signature__` on first use. Before Python 3.12, `cached_property` has a lock that a fork can lose."""

    def __get__(self, function: Function | None, owner: type) -> Any:
        if function is None:
            return None
        try:
            signature = inspect.signature(function.python_function)
        except ValueError:
            signature = ANY_ARGUMENTS
        return vars(function).setdefault("__signature__", signature)


class Function(_core.TraceCache):
    """A function that runs as a graph. As a method, it has separate traces for each instance.

    Calls like an earlier one are answered by the base class, in C. Looking the function up on an instance gives an
    object that holds the instance, and shares its attributes with the result of `_for_instance`.
    """

    __signature__: Any = _Signature()
    _watcher: object  # Of the function for an instance: the weak reference that drops it when that dies.

    def __init__(
        self,
        python_function: Callable[..., Any],
        name: str | None = None,
        input_signature: Sequence[Any] | None = None,
        autograph: bool = True,
        reduce_retracing: bool = False,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"function: {python_function!r} is not callable")
        if input_signature is not None and not (
            isinstance(input_signature, (list, tuple))
            and all(isinstance(leaf, TypeSpec) for leaf in nest.flatten(input_signature))
        ):
            raise TypeError(f"function: input_signature must be a list or tuple of specs, not {input_signature!r}")
        functools.update_wrapper(self, python_function, updated=())
        if inspect.isfunction(python_function):
            vars(self).update(vars(python_function), __wrapped__=python_function)
        self._python_function = python_function
        self._name = self.__name__ = name or getattr(python_function, "__name__", None) or "function"
        self._input_signature = None if input_signature is None else tuple(input_signature)
        self._autograph = autograph
        self._reduce_retracing = reduce_retracing
        self._methods = {}
        self._traces: dict[Any, _Traces] = {}
        self._only_trace: ConcreteFunction | None = None
        self._tracing_count = 0
        self._twin = _pickling.twin_of(python_function)

    def _for_instance(self, instance: Any) -> Any:
        try:
            watcher = weakref.ref(instance, functools.partial(self._methods.pop, id(instance)))
        except TypeError:
            return MethodType(self, instance)
        method = Function(self._python_function, self._name, *self._options())
        method._watcher = watcher
        return self._methods.setdefault(id(instance), method)

    def _options(self) -> tuple[Any, ...]:
        return self._input_signature, self._autograph, self._reduce_retracing

    def _bound(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function if self._instance is None else MethodType(function, self._instance)

    @property
    def python_function(self) -> Callable[..., Any]:
        """The function that is traced."""
        return self._bound(self._python_function)

    @property
    def name(self) -> str:
        """The name that its graphs get."""
        return self._name

    @property
    def input_signature(self) -> tuple[Any, ...] | None:
        """The specs that it was given, if any."""
        return self._input_signature

    def _canonical(self, args: Sequence[Any], kwargs: dict[str, Any]) -> _Arguments:
        """The arguments with the defaults, and by position wherever they can be."""
        try:
            bound = self.__signature__.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._name}: {error}") from None
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def _argument_names(self, count: int) -> list[str]:
        names = []
        for name, parameter in self.__signature__.parameters.items():
            is_rest = parameter.kind is parameter.VAR_POSITIONAL
            names += [f"{name}_{index}" for index in range(count)] if is_rest else [name]
        return names[:count]

    def _trace_once(self, arguments: _Arguments, call: Description, on_new_variable: Callable[[], None]) -> FuncGraph:
        function = self._python_function
        function = self._bound(_func_graph.with_autograph(function) if self._autograph else function)
        names = self._argument_names(len(arguments[0]))
        parameters = zip([*names, *sorted(arguments[1])], [c for each in call.layout.children for c in each.children])  # noqa: B905
        slot_names = [name for name, layout in parameters for _ in range(count_slots(layout))]
        graph = FuncGraph(self._name)
        placeholders = Placeholders(graph)
        state = _initial_values.thread_state
        outer_listener, state.on_new_variable = state.on_new_variable, on_new_variable
        try:
            with _core.Unrecorded(), graph:
                symbolic = list(map(placeholders.for_spec, call.specs, slot_names, call.values))
                _func_graph.trace(graph, function, fill_slots(call.layout, arguments, iter(symbolic)), names, NO_RESULT)
        finally:
            state.on_new_variable = outer_listener
            placeholders.close()
        self._tracing_count += 1
        return graph

    def _refuse_variable(self) -> None:
        raise ValueError(
            f"{self._name} may make variables only on its first call, and must reuse them after that; "
            "make them outside it, or keep each one and make it only if it does not exist yet"
        )

    def _trace(self, arguments: _Arguments, call: Description) -> ConcreteFunction:
        """A first trace that makes variables is replaced by a second, which shows that they are made only once."""
        new_variables: list[None] = []
        listener = self._refuse_variable if self._tracing_count else lambda: new_variables.append(None)
        graph = self._trace_once(arguments, call, listener)
        if new_variables:
            graph = self._trace_once(arguments, call, self._refuse_variable)
        return ConcreteFunction(graph, self.__signature__, call)

    def _keep(self, concrete: ConcreteFunction, call: Description, is_general: bool) -> None:
        traces = self._traces.get(call.layout)
        if traces is None:
            traces = self._traces[call.layout] = _Traces()
            forget = functools.partial(self._traces.pop, call.layout)
            for referent in call.referents:
                if isinstance(referent.get, weakref.ref):
                    traces.watchers.append(type(referent.get)(referent.get(), forget))
        traces.by_specs[concrete._specs] = concrete
        if is_general:
            traces.general.append(concrete)
            self._entries.clear()  # It may suit some calls better than the trace that they have had so far.

    def _find_or_trace(self, arguments: _Arguments, call: Description) -> ConcreteFunction:
        specs = tuple(call.specs)
        if (traces := self._traces.get(call.layout)) and (found := traces.find(specs)):
            return found
        with turn_at(vars(self)):
            if (traces := self._traces.get(call.layout)) and (found := traces.find(specs)):
                return found
            if traces and self._reduce_retracing:
                call.specs = traces.relaxed(call.specs)
            concrete = self._trace(arguments, call)
            if _is_self_contained(concrete):
                is_exact = all(value is not None for value in call.values) and concrete._specs == specs
                self._keep(concrete, call, is_general=not (is_exact and _core.executing_eagerly()))
            return concrete

    def _trace_for_signature(self, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None) -> ConcreteFunction:
        """The one trace of a function with an input signature. A call's arguments serve to initialise variables."""
        if self._only_trace:
            return self._only_trace
        with turn_at(vars(self)):
            if self._only_trace:
                return self._only_trace
            arguments = self._canonical(self._input_signature or (), {})
            call = Description(arguments)
            if kwargs is not None:
                call.values = _fitting_values(call, self._canonical(args, kwargs))
            concrete = self._trace(arguments, call)
            if _is_self_contained(concrete):
                self._only_trace = concrete
            return concrete

    def _call_uncached(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _core.functions_run_eagerly():
            return self.python_function(*args, **kwargs)
        if self._input_signature is not None:
            concrete = self._trace_for_signature(args, kwargs)
            values = _slots_of(concrete, args, kwargs)
        else:
            arguments = self._canonical(args, kwargs)
            call = Description(arguments)
            if any(value is None for value in call.values):
                raise ValueError(f"{self._name}: a spec can be given to get_concrete_function, but not to a call")
            concrete, values = self._find_or_trace(arguments, call), call.values
        tensors = concrete._tensors(values)
        if not _trace_cache.has_changeable_default(self.__signature__):
            _trace_cache.remember(self._entries, args, kwargs, concrete, concrete._slots)
        return concrete._run(tensors)

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """Returns the trace for these arguments, any of which may be specs. With an input signature none is needed."""
        if self._input_signature is None:
            arguments = self._canonical(args, kwargs)
            return self._find_or_trace(arguments, Description(arguments))
        concrete = self._trace_for_signature()
        for spec, given in zip(concrete._specs, _slots_of(concrete, args, kwargs) if args or kwargs else ()):  # noqa: B905
            if not isinstance(given, TypeSpec):
                append_tensors(spec, given, [])
            elif not spec.is_compatible_with(given):
                raise TypeError(f"{self._name}: {given} does not fit {spec}")
        return concrete

    def experimental_get_tracing_count(self) -> int:
        """Returns how many times the Python function has been traced."""
        return self._tracing_count

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """Returns the signature of each trace so far."""
        groups = list(self._traces.values())  # Copied, since other threads may be tracing.
        traces = [self._only_trace, *(each for group in groups for each in list(group.by_specs.values()))]
        return "\n\n".join(trace.pretty_printed_signature(verbose) for trace in traces if trace)

    def __reduce_ex__(self, protocol: Any) -> str | tuple[Any, ...]:
        if self._instance is not None:
            return getattr, (self._instance, self._name)
        name = vars(self).get("__qualname__", "")
        if _pickling.look_up(self.__module__, name) is not self:
            return Function, (self._python_function, self._name, *self._options())
        if self._twin and protocol >= 4:  # Earlier ones store a dotted name as an attribute of this very object.
            return _pickling.load_function, (self._twin, self._name, *self._options())
        return name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and vars(self) is vars(other)

    def __hash__(self) -> int:
        return id(vars(self))

    def __repr__(self) -> str:
        return f"<tf.function {self._name}>"


def _slots_of(concrete: ConcreteFunction, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    try:
        return concrete._slots(args, kwargs)
    except TypeError as error:
        raise TypeError(f"{concrete.graph.name}: {error}") from None


def _fitting_values(call: Description, arguments: _Arguments) -> list[Any]:
    values = read_slots(call.layout, arguments, [])
    for position, spec in enumerate(call.specs):
        tensors: list[Any] = []
        append_tensors(spec, values[position], tensors)
        values[position] = tensors[0] if isinstance(spec, TensorSpec) else values[position]
    return values


def _is_self_contained(concrete: ConcreteFunction) -> bool:
    """Whether a trace can be used again, as one that reads tensors of an enclosing graph cannot."""
    return _core.executing_eagerly() or not any(outer._is_symbolic for outer, _ in concrete.graph.all_captures)
