"""Small Genius files, written for these tests."""


def discrete(index, name, items):
    """`items` holds values, or maps them to evaluations."""
    lines = [
        f'<item index="{place}" value="{value}"'
        + (f' evaluation="{items[value]}"/>' if isinstance(items, dict) else "/>")
        for place, value in enumerate(items, 1)
    ]
    return "\n".join([f'<issue index="{index}" name="{name}">', *lines, "</issue>"])


def integer(index, name, low, high, evaluator=""):
    inner = f"<evaluator {evaluator}/>" if evaluator else ""
    bounds = f'lowerbound="{low}" upperbound="{high}"'
    return f'<issue index="{index}" name="{name}" type="integer" {bounds}>{inner}</issue>'


def real(index, name, low, high, evaluator=""):
    inner = f'<range lowerbound="{low}" upperbound="{high}"/>'
    inner += f"<evaluator {evaluator}/>" if evaluator else ""
    return f'<issue index="{index}" name="{name}" type="real">{inner}</issue>'


def domain(*issues):
    return "\n".join(
        [
            '<negotiation_template><utility_space number_of_issues="0"><objective index="0">',
            *issues,
            "</objective></utility_space></negotiation_template>",
        ]
    )


def profile(*issues, weights=None, extra=""):
    weights = weights or dict.fromkeys(range(1, len(issues) + 1), 1)
    return "\n".join(
        [
            '<utility_space><objective index="0">',
            *issues,
            *(f'<weight index="{index}" value="{value}"/>' for index, value in weights.items()),
            f"</objective>{extra}</utility_space>",
        ]
    )


PICNIC = {
    "picnic": domain(discrete(4, "Place", ["Park", "Beach", "Roof"]), integer(7, "Hours", 2, 4)),
    "host": profile(
        discrete(4, "Place", {"Park": 3, "Beach": 2, "Roof": 0}),
        integer(7, "Hours", 2, 4, 'ftype="linear" offset="1" slope="-0.4"'),
        weights={7: "0.2", 4: "0.6"},
        extra='<reservation value="0.25"/>',
    ),
    "guest": profile(
        discrete(4, "Place", {"Roof": 10, "Beach": 8, "Park": 1}),
        integer(7, "Hours", 2, 4, 'ftype="linear" offset="0.2" slope="0.5"'),
        weights={4: "0.5", 7: "0.5"},
    ),
}


def write(folder, files):
    for name, content in files.items():
        (folder / f"{name}.xml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return folder
