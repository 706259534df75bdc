<?xml version="1.0" encoding="UTF-8"?>
<!-- recsys/cluster/solr/fields.py says how values are spelled. -->
<schema name="recsys" version="1.7">
  <uniqueKey>id</uniqueKey>
  <field name="_version_" type="long" indexed="false"/>

  <field name="id" type="string" stored="true" docValues="true" required="true"/>
  <field name="item" type="kept"/>
  <field name="title" type="kept"/>
  <field name="record" type="kept"/>
  <field name="listed" type="boolean"/>
  <field name="rank" type="long"/>
  <field name="recent_fans" type="double"/>
  <field name="prior" type="double"/>
  <field name="repeat_prior" type="double"/>
  <field name="public_recent_fans" type="double"/>
  <field name="public_prior" type="double"/>
  <field name="public_repeat_prior" type="double"/>

  <!-- Filters and searches -->
  <field name="tags" type="string" multiValued="true"/>
  <field name="title_words" type="word_starts"/>
  <field name="boost" type="double"/>
  <dynamicField name="search_*" type="analysed"/>
  <dynamicField name="*_s" type="string"/>
  <dynamicField name="*_d" type="double" docValues="false"/>

  <!-- Scores: an item holds the weights that lead to it -->
  <field name="neighbour_of" type="weights"/>
  <field name="related_to" type="weights"/>
  <field name="content_weights" type="weights"/>
  <field name="tag_weights" type="weights"/>
  <dynamicField name="links_*" type="weights"/>
  <dynamicField name="public_links_*" type="weights"/>
  <field name="mlt_query" type="kept"/>
  <field name="content_query" type="kept"/>

  <!-- The documents that are no items: one for each tag, and one for the model -->
  <field name="frequency" type="long" indexed="false"/>
  <field name="manifest" type="kept"/>

  <fieldType name="kept" class="solr.StrField" indexed="false" docValues="false"/>
  <fieldType name="string" class="solr.StrField" stored="false" docValues="false"/>
  <fieldType name="boolean" class="solr.BoolField" stored="false" docValues="false"/>
  <fieldType name="long" class="solr.LongPointField" stored="false"/>
  <fieldType name="double" class="solr.DoublePointField" stored="false"/>
  <fieldType name="weights" class="solr.TextField" stored="false" omitNorms="true">
    <analyzer>
      <tokenizer name="whitespace" maxTokenLen="32000"/>
      <filter name="delimitedPayload" encoder="float"/>
    </analyzer>
  </fieldType>
  <fieldType name="analysed" class="solr.TextField" stored="false" omitPositions="true">
    <analyzer>
      <tokenizer name="whitespace" maxTokenLen="4000"/>
    </analyzer>
  </fieldType>
  <fieldType name="word_starts" class="solr.TextField" stored="false" omitNorms="true">
    <analyzer type="index">
      <tokenizer name="whitespace" maxTokenLen="1000"/>
      <filter name="edgeNGram" minGramSize="1" maxGramSize="1001"/>
    </analyzer>
    <analyzer type="query">
      <tokenizer name="whitespace" maxTokenLen="1000"/>
    </analyzer>
  </fieldType>
</schema>
