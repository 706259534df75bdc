"""The Java classes that recsys uses. scripts/build_pylucene wraps the same list."""

CLASSES = [
    "java.lang.Thread",  # Lets a test count the threads that the JVM holds.
    "java.nio.file.Paths",
    "org.apache.lucene.analysis.core.WhitespaceAnalyzer",
    "org.apache.lucene.analysis.tokenattributes.CharTermAttribute",
    "org.apache.lucene.document.Document",
    "org.apache.lucene.document.Field",
    "org.apache.lucene.document.FieldType",
    "org.apache.lucene.document.FloatDocValuesField",
    "org.apache.lucene.document.NumericDocValuesField",
    "org.apache.lucene.document.StringField",
    "org.apache.lucene.document.TextField",
    "org.apache.lucene.index.CheckIndex",
    "org.apache.lucene.index.DirectoryReader",
    "org.apache.lucene.index.IndexOptions",
    "org.apache.lucene.index.IndexWriter",
    "org.apache.lucene.index.IndexWriterConfig",
    "org.apache.lucene.index.LeafReaderContext",
    "org.apache.lucene.index.MultiReader",
    "org.apache.lucene.index.NoMergePolicy",
    "org.apache.lucene.index.Term",
    "org.apache.lucene.queries.function.FunctionScoreQuery",
    "org.apache.lucene.queries.mlt.MoreLikeThis",
    "org.apache.lucene.search.BooleanClause",
    "org.apache.lucene.search.BooleanQuery",
    "org.apache.lucene.search.BoostQuery",
    "org.apache.lucene.search.ConstantScoreQuery",
    "org.apache.lucene.search.DoubleValuesSource",
    "org.apache.lucene.search.FuzzyQuery",
    "org.apache.lucene.search.IndexSearcher",
    "org.apache.lucene.search.MatchAllDocsQuery",
    "org.apache.lucene.search.PrefixQuery",
    "org.apache.lucene.search.TermQuery",
    "org.apache.lucene.search.similarities.ClassicSimilarity",
    "org.apache.lucene.store.ByteBuffersDirectory",
    "org.apache.lucene.store.FSDirectory",
    "org.apache.lucene.store.NoLockFactory",
    "org.apache.lucene.util.BytesRefIterator",
]

_LANGUAGES = """
ar.Arabic hy.Armenian eu.Basque bn.Bengali br.Brazilian bg.Bulgarian ca.Catalan cz.Czech
da.Danish nl.Dutch en.English et.Estonian fi.Finnish fr.French gl.Galician de.German
el.Greek hi.Hindi hu.Hungarian id.Indonesian ga.Irish it.Italian lv.Latvian lt.Lithuanian
ne.Nepali no.Norwegian fa.Persian pt.Portuguese ro.Romanian ru.Russian sr.Serbian ckb.Sorani
es.Spanish sv.Swedish ta.Tamil te.Telugu th.Thai tr.Turkish
cjk.CJK standard.Standard
"""
ANALYZERS = {
    name.partition(".")[2].lower(): f"org.apache.lucene.analysis.{name}Analyzer"
    for name in _LANGUAGES.split()
}
"""By language. Only the one that a model uses is loaded."""

# JCC silently leaves a method out unless it also wraps every class in its signature.
IN_SIGNATURES = [
    "java.nio.file.Path",
    "org.apache.lucene.analysis.TokenStream",
    "org.apache.lucene.document.Field$Store",
    "org.apache.lucene.index.CheckIndex$Level",
    "org.apache.lucene.index.CheckIndex$Status",
    "org.apache.lucene.index.IndexWriterConfig$OpenMode",
    "org.apache.lucene.index.IndexableField",
    "org.apache.lucene.index.IndexableFieldType",
    "org.apache.lucene.index.LeafReader",
    "org.apache.lucene.index.StoredFields",
    "org.apache.lucene.index.TermVectors",
    "org.apache.lucene.index.Terms",
    "org.apache.lucene.index.TermsEnum",
    "org.apache.lucene.search.BooleanClause$Occur",
    "org.apache.lucene.search.BooleanQuery$Builder",
    "org.apache.lucene.search.QueryCache",
    "org.apache.lucene.search.ScoreDoc",
    "org.apache.lucene.search.TopDocs",
    "org.apache.lucene.util.Attribute",
    "org.apache.lucene.util.BytesRef",
]
