{% snapshot region_history %}
{{ config(unique_key='region', strategy='check', check_cols='all') }}
select * from {{ ref('regions') }}
{% endsnapshot %}
