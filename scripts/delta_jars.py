"""Fetch the JVM half of the installed delta-spark with Maven, and print its jars as LUPA_DELTA_JARS takes them.

It serves where Spark's own resolver cannot reach a repository, and spares each session the resolving.
"""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

POM = """<project>
<modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>delta-jars</artifactId><version>1</version>
<dependencies><dependency>
<groupId>io.delta</groupId><artifactId>{artifact}</artifactId><version>{version}</version>
</dependency></dependencies>
</project>"""


def main(parent: str) -> None:
    spark, delta = (tuple(map(int, version(name).split(".")[:2])) for name in ("pyspark", "delta-spark"))
    scala = "2.12" if spark < (4, 0) else "2.13"
    artifact = f"delta-spark_{scala}" if delta < (4, 1) else f"delta-spark_{spark[0]}.{spark[1]}_{scala}"
    folder = Path(parent, f"{artifact}-{version('delta-spark')}").resolve()
    if not (folder / "fetched").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pom.xml").write_text(POM.format(artifact=artifact, version=version("delta-spark")))
        # Spark brings the rest of what they need.
        flags = ["-DincludeGroupIds=io.delta,io.unitycatalog", f"-DoutputDirectory={folder}"]
        subprocess.run(
            ["mvn", "-q", "-B", "dependency:copy-dependencies", *flags], cwd=folder, check=True, stdout=sys.stderr
        )
        (folder / "fetched").touch()
    print(",".join(map(str, sorted(folder.glob("*.jar")))))


if __name__ == "__main__":
    main(sys.argv[1])
