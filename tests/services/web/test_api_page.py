"""The API page's examples and error codes are true."""

import html
import json
import re
import shlex

import jsonschema
from support import offer
from web_support import served


def test_every_example_fits_its_call_and_is_met_or_refused_as_listed():
    with served("catalog.db") as client:
        client.call("offers", offer("gizmo", "Lumora Edge 7 128GB", "g-7"))
        page, api = client.get("/docs").text, client.get("/openapi.json").json()
        examples = re.findall('<pre class="example"><code>(.*?)</code>', page)
        calls = [(method, call) for each in api["paths"].values() for method, call in each.items()]
        del client.headers["X-Reviewer"]
        for example, (method, call) in zip(examples, calls, strict=True):
            _, url, *rest = shlex.split(html.unescape(example))
            flags = list(zip(rest[::2], rest[1::2], strict=True))
            headers, body = dict(text.split(": ") for flag, text in flags if flag == "-H"), dict(flags).get("-d")
            if body:
                jsonschema.validate(
                    json.loads(body), call["requestBody"]["content"]["application/json"]["schema"] | api
                )
            status = client.request(method, url, headers=headers, content=body).status_code
            assert str(status) in call["responses"], example
            # Only ids that the catalog lacks, or what the examples before it did, may stand in its way.
            assert status in ((200, 404, 409) if "_ID" in example or "review" in call["tags"] else (200,)), example
        assert client.read("offers/volt/v-1")["offer"]["title"] == "Lumora Edge 7 128 GB black"
    assert '<code>title</code><abbr class="required"' in page
    assert '<code>brand</code> <span class="faint">' in page
