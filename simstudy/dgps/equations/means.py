"""Conditional means in closed form.

A random variable may be replaced by its mean where the quantity of interest is linear in it and
nothing that is conditioned on depends on it. Degrees are 0 (does not involve the replaced
variables), 1 (linear in them) and 2 (anything else).
"""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from simstudy.core.expressions import Expression
from simstudy.dgps.equations.system import System
from simstudy.dgps.equations.variables import Computed, Drawn


@dataclass(frozen=True)
class Plan:
    """The variables to evaluate, in order; those that take their mean; the given ones read."""

    names: tuple[str, ...]
    averaged: frozenset[str]
    reads: frozenset[str]


def conditional_mean(system: System, target: str, given: Collection[str]) -> Plan | None:
    """How to compute E[target | given] from the values of `given`, if the equations tell."""
    chance = {n for n, v in system.variables.items() if not isinstance(v, Computed)} - set(given)
    plan = _plan(system, [target], chance, given)
    informed = system.upstream(given)
    if plan.averaged & informed or not _is_linear(system, [target], plan):
        return None
    return plan


def least_random(
    system: System,
    targets: Collection[str],
    fixed: Collection[str] = (),
    keep: Collection[str] = (),
) -> Plan:
    """A plan for the means of `targets` that draws as little as it can.

    Variables in `fixed` are set by intervention. Those in `keep` are drawn.
    """
    plan = _plan(system, targets, (), fixed)
    for name in reversed(plan.names):
        if name not in keep and isinstance(system.variables[name], Drawn):
            trial = _plan(system, targets, plan.averaged | {name}, fixed)
            if _is_linear(system, targets, trial):
                plan = trial
    return plan


def _plan(
    system: System, targets: Collection[str], averaged: Collection[str], given: Collection[str]
) -> Plan:
    needed, names = set(targets), []
    for name in reversed(list(system.variables)):
        if name in needed and name not in given:
            names.append(name)
            variable = system.variables[name]
            if name in averaged and isinstance(variable, Drawn) and variable.mean:
                needed.update(*(variable.arguments[p].names for p in variable.mean.names))
            else:
                needed.update(variable.parents)
    return Plan(
        tuple(names[::-1]),
        frozenset(names).intersection(averaged),
        frozenset(needed).intersection(given),
    )


def _is_linear(system: System, targets: Collection[str], plan: Plan) -> bool:
    degrees: dict[str, int] = {}
    for name in plan.names:
        variable = system.variables[name]
        if isinstance(variable, Computed):
            degrees[name] = _degree(variable.expression, degrees)
        elif name not in plan.averaged:
            degrees[name] = 2 * any(degrees.get(parent) for parent in variable.parents)
        elif isinstance(variable, Drawn) and variable.mean:
            inner = {p: _degree(variable.arguments[p], degrees) for p in variable.mean.names}
            degrees[name] = max(1, _degree(variable.mean, inner))
        else:
            degrees[name] = 2
    return all(degrees.get(target, 0) < 2 for target in targets)


def _degree(expression: Expression, degrees: Mapping[str, int]) -> int:
    if not any(degrees.get(name) for name in expression.names):
        return 0
    found: dict[ast.AST, int] = {}
    for node in reversed(list(ast.walk(expression.tree))):  # children before their parents
        inner = [found[child] for child in ast.iter_child_nodes(node)]
        highest = max(inner, default=0)
        match node:
            case ast.Call(func=ast.Name(id=function), args=arguments):
                inner = [found[argument] for argument in arguments]
                chooses = function in ("ifelse", "where") and not inner[0]
                found[node] = max(inner) if chooses or function in ("I", "sum") else 2 * any(inner)
            case ast.Name(id=name):
                found[node] = degrees.get(name, 0)
            case ast.BinOp(op=ast.Mult() | ast.MatMult()):
                found[node] = min(2, sum(inner))
            case ast.BinOp(op=ast.Div()) if not found[node.right]:
                found[node] = highest
            case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                found[node] = highest
            case ast.List() | ast.Subscript():
                found[node] = highest
            case _:
                found[node] = 2 * bool(highest)
    return found[expression.tree]
