"""For spark-submit: answers the queries in one JSON file about a tree, in another."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

tree, queries, answers = map(Path, sys.argv[1:])
with SparkSession.builder.getOrCreate() as spark:
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    spark.conf.set("spark.sql.files.openCostInBytes", "1")
    for folder in tree.iterdir():
        spark.read.parquet(str(folder)).createOrReplaceTempView(folder.name)
    answers.write_text(json.dumps({name: [row.asDict() for row in spark.sql(text).collect()]
                                   for name, text in json.loads(queries.read_text()).items()}))
