{{ config(materialized='view') }}
select * from {{ ref('zones') }} where trips > 1000
