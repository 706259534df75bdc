<?xml version="1.0" encoding="UTF-8"?>
<!-- A collection that is written once and then only read. -->
<config>
  <luceneMatchVersion>LATEST</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>

  <updateHandler class="solr.DirectUpdateHandler2">
    <updateLog/>
    <autoCommit>
      <maxSize>512m</maxSize>
      <openSearcher>false</openSearcher>
    </autoCommit>
  </updateHandler>

  <!-- BM25 counts terms over all shards, as the embedded index does. -->
  <statsCache class="org.apache.solr.search.stats.ExactStatsCache"/>

  <query>
    <filterCache maxRamMB="64"/>
  </query>

  <requestHandler name="/select" class="solr.SearchHandler">
    <lst name="defaults">
      <str name="echoParams">none</str>
      <str name="indent">false</str>
      <str name="distrib.singlePass">true</str>
      <str name="shards.preference">replica.location:local</str>
    </lst>
    <lst name="invariants">
      <str name="shards.tolerant">false</str>
    </lst>
  </requestHandler>
</config>
