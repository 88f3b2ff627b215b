"""Reads the links and joints of a URDF file."""

import os
from typing import Any
from xml.etree import ElementTree

import numpy as np

from _cosim.errors import ModelError, suggest
from _cosim.files import read_text
from physics.builder import Body, ModelBuilder
from physics.checks import vector
from physics.joints import Fixed, Floating, Joint, Prismatic, Revolute
from physics.spatial import about, compose, rotation_rows


def read_urdf(
    builder: ModelBuilder,
    path: str | os.PathLike[str],
    fixed: bool,
    pos: Any,
    quat: Any,
    prefix: str,
) -> Body:
    import networkx as nx

    try:
        robot = ElementTree.fromstring(read_text(path).lstrip())
        links = {link.get("name", ""): link for link in robot.findall("link")}
        graph: Any = nx.MultiDiGraph()
        graph.add_nodes_from(links)
        for joint in robot.findall("joint"):
            ends = [_attribute(joint, end, "link", "") for end in ("parent", "child")]
            for name in set(ends) - links.keys():
                raise ModelError(f"There is no link '{name}'. {suggest(name, links)}")
            graph.add_edge(*ends, joint=joint)
        if not links or not nx.is_arborescence(graph):
            raise ModelError("Its links are not one tree. Give each but the root one parent.")
        root = next(nx.topological_sort(graph))
        top = builder.add_body(prefix + root, fixed, pos=pos, quat=quat, **_inertial(links[root]))
        for parent, child in nx.dfs_edges(graph, root):
            joint = graph.edges[parent, child, 0]["joint"]
            builder.body(prefix + parent).add_child(
                prefix + child, _joint(joint, prefix), **_origin(joint), **_inertial(links[child])
            )
        return top
    except (ElementTree.ParseError, ModelError) as problem:
        raise ModelError(f"{path}: {problem}") from None


def _attribute(element: Any, tag: str, name: str, default: str) -> str:
    child = element.find(tag)
    return default if child is None else child.get(name, default)


def _origin(element: Any) -> dict[str, Any]:
    roll, pitch, yaw = vector(_attribute(element, "origin", "rpy", "0 0 0").split(), None, "rpy")
    quat = compose(about((0, 0, 1), yaw), compose(about((0, 1, 0), pitch), about((1, 0, 0), roll)))
    return {"pos": _attribute(element, "origin", "xyz", "0 0 0").split(), "quat": quat}


def _inertial(link: Any) -> dict[str, Any]:
    inertial = link.find("inertial")
    if inertial is None:
        return {}
    names = "ixx ixy ixz ixy iyy iyz ixz iyz izz".split()
    moments = vector([_attribute(inertial, "inertia", n, "0") for n in names], None, "inertia", 9)
    origin = _origin(inertial)
    rotation = np.array(rotation_rows(origin["quat"]))
    return {
        "mass": _attribute(inertial, "mass", "value", "0"),
        "com": origin["pos"],
        "inertia": rotation @ moments.reshape(3, 3) @ rotation.T,
    }


def _joint(element: Any, prefix: str) -> Joint:
    name, kind = prefix + element.get("name", ""), element.get("type")
    if kind in ("fixed", "floating"):
        return (Fixed if kind == "fixed" else Floating)(name)
    if kind not in ("revolute", "continuous", "prismatic"):
        raise ModelError(f"Joint '{name}' has the type '{kind}', which is not supported.")
    limits: Any = [_attribute(element, "limit", end, "0") for end in ("lower", "upper")]
    return (Prismatic if kind == "prismatic" else Revolute)(
        name,
        _attribute(element, "axis", "xyz", "1 0 0").split(),
        limits=None if kind == "continuous" or element.find("limit") is None else limits,
        damping=_attribute(element, "dynamics", "damping", "0"),
        friction=_attribute(element, "dynamics", "friction", "0"),
    )
